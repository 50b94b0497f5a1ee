/* printf knows nothing of tags. For a scheme that has defined __scheme_untag. */
#ifndef WARPSAN_SCHEME_DEVICE_PRINTF_CUH
#define WARPSAN_SCHEME_DEVICE_PRINTF_CUH

#include "scheme/device/scheme.cuh"

/* Untags the %s and %p arguments in place. Each argument is aligned to its size, 4 or 8 bytes. */
SCHEME_FUNCTION void __scheme_untag_printf(const char *format, uint64_t arguments)
{
    bool is_in_conversion = false, is_wide = false;
#pragma unroll 1
    for (char c; format && arguments && (c = *format); format++) {
        char lower = c | 0x20;
        bool is_letter = lower >= 'a' && lower <= 'z', is_pointer = c == 's' || c == 'p';
        if (c == '%') {
            is_in_conversion = !is_in_conversion;
            is_wide = false;
        } else if (!is_in_conversion || c == 'h') {
            continue;
        } else if (lower == 'l' || c == 'z' || c == 'j' || c == 't') {
            is_wide = true;
        } else if (c == '*') {
            arguments += 4;
        } else if (is_letter) {
            is_wide |= is_pointer || lower == 'a' || (lower >= 'e' && lower <= 'g');
            arguments = is_wide ? (arguments + 7) & ~UINT64_C(7) : arguments;
            if (is_pointer)
                *(uint64_t *)arguments = __scheme_untag(*(uint64_t *)arguments);
            arguments += is_wide ? 8 : 4;
            is_in_conversion = false;
        }
    }
}

#endif
