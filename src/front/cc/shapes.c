/* clang 22 drops __cluster_dims__ and does not know __block_size__. So the prelude spells them as
 * annotations, and here those become the function attributes which the code generator reads. */
#include "base/str.h"
#include "front/cc/passes.h"

/* The fields of an entry in llvm.global.annotations. */
enum { ANNOTATED = 0, ANNOTATION_TEXT = 1, ANNOTATION_ARGUMENTS = 4 };

static const char cluster_key[] = "nvvm.cluster_dim", block_key[] = "nvvm.reqntid";

static LLVMValueRef initialiser_of(LLVMValueRef entry, unsigned field)
{
    LLVMValueRef global = LLVMIsAGlobalVariable(LLVMGetAggregateElement(entry, field));
    return global ? LLVMGetInitializer(global) : NULL;
}

static void set_attribute(LLVMValueRef function, const char *key, const char *value)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(context, key, strlen(key), value, strlen(value)));
}

static void set_shape(LLVMValueRef function, const char *key, LLVMValueRef sizes)
{
    strbuf value = {0};
    for (unsigned axis = 0; axis < 3; axis++) {
        LLVMValueRef size = LLVMGetAggregateElement(sizes, axis);
        strbuf_printf(&value, "%s%llu", axis ? "," : "", size ? LLVMConstIntGetZExtValue(size) : 1);
    }
    set_attribute(function, key, value.at);
    strbuf_free(&value);
}

/* Applies the annotation if it has that key, and then yields its function. */
static LLVMValueRef apply(LLVMValueRef entry, const char *key)
{
    LLVMValueRef text = initialiser_of(entry, ANNOTATION_TEXT);
    LLVMValueRef sizes = initialiser_of(entry, ANNOTATION_ARGUMENTS);
    LLVMValueRef function = LLVMIsAFunction(LLVMGetAggregateElement(entry, ANNOTATED));
    size_t length;
    if (!function || !text || !sizes || !LLVMIsAConstantDataSequential(text) ||
        !text_is(LLVMGetAsString(text, &length), key))
        return NULL;
    set_shape(function, key, sizes);
    return function;
}

bool shapes_apply(LLVMModuleRef module)
{
    LLVMValueRef annotations = LLVMGetNamedGlobal(module, "llvm.global.annotations");
    LLVMValueRef entries = annotations ? LLVMGetInitializer(annotations) : NULL;
    unsigned count = entries ? (unsigned)LLVMGetNumOperands(entries) : 0;
    bool has_fixed_blocks = false;
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef kernel = apply(LLVMGetOperand(entries, i), block_key);
        if (!kernel)
            continue;
        has_fixed_blocks = true;
        set_attribute(kernel, "nvvm.blocksareclusters", "");
        set_attribute(kernel, cluster_key, "1,1,1");
    }
    for (unsigned i = 0; i < count; i++)
        apply(LLVMGetOperand(entries, i), cluster_key);
    return has_fixed_blocks;
}
