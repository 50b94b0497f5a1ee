/* clang 22 accepts the attribute and then drops it. So the prelude spells it as an annotation, and
 * here that becomes the function attribute which the code generator reads. */
#include "front/cc/clusters.h"

#include "base/str.h"

/* The fields of an entry in llvm.global.annotations. */
enum { ANNOTATED = 0, ANNOTATION_TEXT = 1, ANNOTATION_ARGUMENTS = 4 };

static const char key[] = "nvvm.cluster_dim";

static LLVMValueRef initialiser_of(LLVMValueRef entry, unsigned field)
{
    LLVMValueRef global = LLVMIsAGlobalVariable(LLVMGetAggregateElement(entry, field));
    return global ? LLVMGetInitializer(global) : NULL;
}

static void apply(LLVMContextRef context, LLVMValueRef entry)
{
    LLVMValueRef text = initialiser_of(entry, ANNOTATION_TEXT);
    LLVMValueRef sizes = initialiser_of(entry, ANNOTATION_ARGUMENTS);
    LLVMValueRef function = LLVMIsAFunction(LLVMGetAggregateElement(entry, ANNOTATED));
    size_t length;
    if (!function || !text || !sizes || !LLVMIsAConstantDataSequential(text) ||
        !text_is(LLVMGetAsString(text, &length), key))
        return;
    strbuf value = {0};
    for (unsigned axis = 0; axis < 3; axis++) {
        LLVMValueRef size = LLVMGetAggregateElement(sizes, axis);
        strbuf_printf(&value, "%s%llu", axis ? "," : "", size ? LLVMConstIntGetZExtValue(size) : 1);
    }
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        LLVMCreateStringAttribute(context, key, sizeof key - 1, value.at, value.length));
    strbuf_free(&value);
}

void clusters_apply(LLVMModuleRef module)
{
    LLVMValueRef annotations = LLVMGetNamedGlobal(module, "llvm.global.annotations");
    LLVMValueRef entries = annotations ? LLVMGetInitializer(annotations) : NULL;
    for (int i = 0; entries && i < LLVMGetNumOperands(entries); i++)
        apply(LLVMGetModuleContext(module), LLVMGetOperand(entries, i));
}
