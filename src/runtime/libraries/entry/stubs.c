/* The entries that C cannot express: one that takes any function's arguments, and stand-ins that
 * leave their caller's return address in place. They follow the System V convention for x86-64. */
#include "runtime/libraries/entry/gates.h"

#ifdef __x86_64__

enum { STUB_BYTES = 16 };

_Static_assert(GATE_COUNT == 4096 && sizeof(argument_registers) == 112, "as in the code below");

__asm__(
    ".pushsection .text\n"
    ".macro begin name\n"
    "  .globl \\name\n  .hidden \\name\n  .type \\name, @function\n  .balign 16\n"
    "\\name:\n  .cfi_startproc\n"
    ".endm\n"
    ".macro end name\n  .cfi_endproc\n  .size \\name, . - \\name\n.endm\n"

    /* Each stub has its number in a register that carries no argument. */
    "begin gate_stubs\n"
    "  .set .Lnumber, 0\n"
    "  .rept 4096\n"
    "    endbr64\n"
    "    movl $.Lnumber, %r11d\n"
    "    jmp gate_entry\n"
    "    .balign 16\n"
    "    .set .Lnumber, .Lnumber + 1\n"
    "  .endr\n"
    "end gate_stubs\n"

    "begin gate_entry\n"
    "  subq $120, %rsp\n  .cfi_adjust_cfa_offset 120\n"
    "  .set .Loffset, 0\n"
    "  .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7\n"
    "    movq %\\register, .Loffset(%rsp)\n"
    "    .set .Loffset, .Loffset + 8\n"
    "  .endr\n"
    "  movl %r11d, %edi\n"
    "  movq %rsp, %rsi\n"
    "  leaq 128(%rsp), %rdx\n"
    "  call gate_pass\n"
    "  addq $120, %rsp\n  .cfi_adjust_cfa_offset -120\n"
    "  ret\n"
    "end gate_entry\n"

    ".macro stand_in function, has_version\n"
    "begin stand_in_for_\\function\n"
    "  endbr64\n"
    "  .irp register, rdi, rsi, rdx\n"
    "    pushq %\\register\n    .cfi_adjust_cfa_offset 8\n"
    "  .endr\n"
    "  .ifeq \\has_version\n    xorl %edx, %edx\n  .endif\n"
    "  call gate_look_up\n"
    "  .irp register, rdx, rsi, rdi\n"
    "    popq %\\register\n    .cfi_adjust_cfa_offset -8\n"
    "  .endr\n"
    "  testq %rax, %rax\n"
    "  jz 1f\n"
    "  ret\n"
    "1:jmp *\\function@GOTPCREL(%rip)\n"
    "end stand_in_for_\\function\n"
    ".endm\n"
    "stand_in dlsym, 0\n"
    "stand_in dlvsym, 1\n"
    ".popsection\n");

extern __attribute__((visibility("hidden"))) char gate_stubs[];

void *stub_address(size_t gate_number)
{
    return gate_stubs + gate_number * STUB_BYTES;
}

#else

void *stub_address(__attribute__((unused)) size_t gate_number)
{
    return NULL;
}

#endif
