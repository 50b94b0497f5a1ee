/* Chooses the model of a function of PyTorch's, and stands in for those that have none. */
#include "check/run/models/tensors.h"

#include "report/diagnose/demangle.h"

static term *run_throw(machine *m, const call *c)
{
    (void)c;
    torch_check(m, term_bool(false));
    return NULL;
}

static term *run_construct(machine *m, const call *c)
{
    if (LLVMGetTypeKind(LLVMTypeOf(c->instruction)) == LLVMVoidTypeKind && c->count)
        call_write_through(m, c, 0);
    return NULL;
}

static term *run_check_status(machine *m, const call *c)
{
    if (!(c->arg[0]->flags & HAS_OPAQUE))
        torch_check(m, term_eq(c->arg[0], term_const(0)));
    return NULL;
}

static term *run_properties(machine *m, const call *c)
{
    term *record = handle_create(m);
    properties_describe(m, record, NULL, c->name);
    return record;
}

static bool may_change_shapes(const char *name)
{
    static const char *const marks[] = {"resize", "set_", "_out",        "squeeze_",  "transpose_",
                                        "::t_:",  "swap", "as_strided_", "TensorImpl"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

static bool is_in_handle(machine *m, term *pointer)
{
    targets all = pointer_targets(pointer, m->now.path);
    bool found = all.count && all.at[0].object && all.at[0].object->is_handle;
    VEC_FREE(all);
    return found;
}

/* An operator of PyTorch's may write its tensors' elements, and few change their shapes. Its own
 * kernels are not judged. An operator that works in place yields its first argument. */
static term *run_other(machine *m, const call *c)
{
    const char *name = demangle_qualified(m->mem, c->name);
    const char *why = arena_printf(m->mem, "what %s makes", name);
    bool has_result_slot = LLVMGetTypeKind(LLVMTypeOf(c->instruction)) == LLVMVoidTypeKind;
    for (size_t i = 0; i < c->count; i++) {
        bool is_result = !i && has_result_slot && !holds_tensor(m, c->arg[0]);
        if (is_result) {
            memory_fill(m, c->arg[0], call_written_bytes(m, c, 0), content_opaque(why));
        } else if (holds_tensor(m, c->arg[i])) {
            memory_fill(m, tensor_get(m, c->arg[i], FIELD_DATA), NULL, content_opaque(why));
            if (may_change_shapes(name))
                memory_fill(m, tensor_field_address(m, c->arg[i], 0), NULL, content_opaque(why));
        } else if (!is_in_handle(m, c->arg[i]) || may_change_shapes(name)) {
            call_write_through(m, c, i);
        }
    }
    bool is_in_place = strstr(name, "_::call") || (strstr(name, "::_ops::") && strstr(name, "__"));
    return is_in_place && c->count && !has_result_slot ? c->arg[0] : NULL;
}

static const model library_models[] = {
    /* Tensors are never freed, so their references need no count. */
    {"c10::intrusive_ptr::retain_", call_ignore},
    {"c10::intrusive_ptr::reset_", call_ignore},
    {"c10::detail::torchCheckFail", run_throw},
    {"c10::detail::torchInternalAssertFail", run_throw},
    {"c10::detail::torchCheckMsgImpl", run_construct},
    {"c10::str", run_construct},
    {"c10::cuda::c10_cuda_check_implementation", run_check_status, 1},
    {"c10::cuda::CUDAGuard::*", call_ignore},
    {"c10::cuda::OptionalCUDAGuard::*", call_ignore},
    {"c10::cuda::CUDAErrorLogCapture::*", call_ignore},
    {"c10::DeviceGuard::*", call_ignore},
    {"c10::OptionalDeviceGuard::*", call_ignore},
    {"c10::Device::validate", call_ignore},
    {"c10::cuda::getCurrentCUDAStream", call_succeed},
    {"c10::cuda::CUDAStream::stream", call_succeed},
    {"cuda::getCurrentDeviceProperties", run_properties},
    {"cuda::getDeviceProperties", run_properties},
    {"detail::record_kernel_function_dtype", call_ignore},
    {"detail::TorchLibraryInit::*", call_ignore},
    {NULL},
};

static void replace_all(char *text, const char *long_form, const char *short_form)
{
    size_t from = strlen(long_form), to = strlen(short_form);
    for (char *at = text; (at = strstr(at, long_form)); at += to) {
        memmove(at + to, at + from, strlen(at + from) + 1);
        memcpy(at, short_form, to); /* NOLINT(bugprone-not-null-terminated-result) */
    }
}

/* As the tables spell it. */
static const char *shortened(arena *mem, const char *name)
{
    static const char *const forms[][2] = {
        {"c10::ArrayRef<long>", "IntArrayRef"},
        {"c10::HeaderOnlyArrayRef<long>", "IntArrayRef"},
        {"at::TensorBase", "Tensor"},
        {"at::Tensor", "Tensor"},
    };
    char *text = arena_printf(mem, "%s", name);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        replace_all(text, forms[i][0], forms[i][1]);
    if (text_starts_with(text, "at::") || text_starts_with(text, "torch::"))
        return strchr(text, ':') + strlen("::");
    return text;
}

const model *torch_model(machine *m, LLVMValueRef function)
{
    static const model *const tables[] = {tensor_query_models, tensor_factory_models,
                                          library_models};
    static const model other = {"torch", run_other};
    const char *mangled = ir_name(function);
    if (!is_in_namespace(mangled, "at") && !is_in_namespace(mangled, "c10") &&
        !is_in_namespace(mangled, "torch") && !is_in_namespace(mangled, "caffe2"))
        return NULL;
    const char *full = shortened(m->mem, demangle(m->mem, mangled));
    const char *names[] = {shortened(m->mem, demangle_qualified(m->mem, mangled)), full,
                           arena_strndup(m->mem, full, strcspn(full, "("))};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            if (model_named(tables[i], names[j]))
                return model_named(tables[i], names[j]);
    /* The rest of a record is PyTorch's secret. */
    bool is_followed =
        !LLVMIsDeclaration(function) && !text_starts_with(names[0], "c10::TensorImpl::");
    return is_followed ? NULL : &other;
}
