/* Targets that read binary images. */
#include "image/elf_file.h"
#include "image/image.h"
#include "targets.h"

static void find_ptx(arena *mem, str contents)
{
    image_list images;
    ptx_units units;
    diag d;
    if (image_list_file(mem, contents, &images, &d) != ST_OK)
        return;
    VEC_EACH (img, images) {
        image_retain(mem, img);
        image_device_runtime(img);
        if (image_ptx_for_device(mem, img, 90, &units, &d) != ST_OK)
            image_ptx_newest(mem, img, &units, &d);
    }
}

/* Fatbins, alone or in a host binary. */
void fuzz_fatbin(arena *mem, str input)
{
    find_ptx(mem, input);
}

/* Cubins, with their line tables and the PTX that is recovered from them. */
void fuzz_cubin(arena *mem, str input)
{
    if (elf_has_magic(input))
        find_ptx(mem, input);
}
