/* PyTorch's tensors. An at::Tensor starts with a pointer to its record, as it does in PyTorch. The
 * record lies in symbolic memory, so that branches and loops carry it. */
#ifndef WARPSAN_CHECK_RUN_MODELS_TENSORS_H
#define WARPSAN_CHECK_RUN_MODELS_TENSORS_H

#include "check/run/models/models.h"

/* Each takes 8 bytes. */
typedef enum {
    FIELD_RANK,
    FIELD_ELEMENT_COUNT,
    FIELD_ELEMENT_TYPE,
    FIELD_IS_CONTIGUOUS,
    FIELD_DEVICE, /* a c10::DeviceType */
    FIELD_DATA,
    FIELD_SIZES,
    FIELD_STRIDES = FIELD_SIZES + TENSOR_RANK_MAX,
    FIELD_COUNT = FIELD_STRIDES + TENSOR_RANK_MAX,
} tensor_field;

typedef struct {
    term *field[FIELD_COUNT]; /* a size beyond the rank is 1 */
} tensor_record;

/* The numbers of c10::ScalarType. */
enum { TYPE_FLOAT = 6, TYPE_LAST = 45 };

/* tensors.c */
term *tensor_get(machine *m, term *holder, tensor_field field); /* of the at::Tensor there */
term *tensor_field_address(machine *m, term *holder, tensor_field field);
tensor_record tensor_read(machine *m, term *holder);
void tensor_write(machine *m, term *record_address, const tensor_record *r);
void tensor_construct(machine *m, term *holder, const tensor_record *r);
tensor *tensor_argument_at(machine *m, term *holder); /* NULL unless it is plainly one */
bool holds_tensor(machine *m, term *holder);

term *element_bytes(term *element_type);
void record_make_dense(tensor_record *r); /* from its sizes */
object *record_allocate(machine *m, tensor_record *r, const content *initial);

/* Constructs the next argument of the entry. */
tensor *tensor_pass(machine *m, term *holder, const char *name);

/* PyTorch throws unless the condition holds. */
void torch_check(machine *m, term *condition);

/* Models, by qualified names in which each class of tensors is `Tensor`. */
extern const model tensor_query_models[], tensor_factory_models[];

#endif
