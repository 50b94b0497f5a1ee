/* Creating and releasing memory costs about a third of a large buffer's allocation and free. */
#include "runtime/objects/physical.h"

#include "runtime/objects/pointers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A program that asks for a size again soon after it has freed it will probably go on so. Room is
 * then made for more than the least, up to the most. */
enum { MAX_KEPT_PIECES = 16, LEAST_ROOM_BYTES = 8 << 20, MOST_ROOM_BYTES = 128 << 20 };
enum { REMEMBERED_RELEASES = 8 };

static physical kept[MAX_KEPT_PIECES]; /* the oldest first */
static size_t kept_count;
static uint64_t kept_bytes, room_bytes = LEAST_ROOM_BYTES;
static uint64_t released_sizes[REMEMBERED_RELEASES], release_count;

static CUmemAllocationProp properties_on(CUdevice device)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
}

size_t physical_granule_bytes(CUdevice device)
{
    size_t granule_bytes = 0;
    CUmemAllocationProp properties = properties_on(device);
    DRIVER(cuMemGetAllocationGranularity)
    (&granule_bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return granule_bytes;
}

static physical remove_kept(size_t index)
{
    physical piece = kept[index];
    memmove(&kept[index], &kept[index + 1], (--kept_count - index) * sizeof *kept);
    kept_bytes -= piece.size_bytes;
    return piece;
}

/* Memory that other devices can reach takes a tenth longer to make, so it is made only if any can.
 */
static bool has_direct_peers(void)
{
    static const char *const files[] = {"/dev/infiniband", "/dev/cxi0", "/dev/gdrdrv",
                                        "/dev/nvidia-fs0"};
    static bool has_looked, has_any;
    int saved = errno;
    for (size_t i = 0; !has_looked && i < COUNT_OF(files); i++)
        has_any |= access(files[i], F_OK) == 0;
    has_looked = true;
    errno = saved;
    return has_any;
}

/* Like the driver's own buffers, ours can go to another process, a network card or the engine that
 * decompresses, where the system lets them. That must be asked for now, and what is refused once is
 * not asked for again. */
static CUresult create(physical *piece)
{
    static bool was_refused;
    CUmemAllocationProp plain = properties_on(piece->device), shared = plain;
    if (device_attribute(piece->device,
                         CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
        shared.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    shared.allocFlags.gpuDirectRDMACapable =
        has_direct_peers() &&
        device_attribute(piece->device,
                         CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED);
    if (device_attribute(piece->device, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK))
        shared.allocFlags.usage = CU_MEM_CREATE_USAGE_HW_DECOMPRESS;
    if (!was_refused) {
        CUresult result = DRIVER(cuMemCreate)(&piece->handle, piece->size_bytes, &shared, 0);
        piece->is_exportable = result == CUDA_SUCCESS && shared.requestedHandleTypes;
        if (result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY)
            return result;
    }
    CUresult result = DRIVER(cuMemCreate)(&piece->handle, piece->size_bytes, &plain, 0);
    was_refused |= result == CUDA_SUCCESS;
    return result;
}

static void release(physical piece)
{
    released_sizes[release_count++ % REMEMBERED_RELEASES] = piece.size_bytes;
    DRIVER(cuMemRelease)(piece.handle);
}

static void make_room_if_missed(uint64_t size_bytes)
{
    for (size_t i = 0; i < REMEMBERED_RELEASES; i++) {
        if (released_sizes[i] == size_bytes && room_bytes + size_bytes <= MOST_ROOM_BYTES) {
            room_bytes += size_bytes;
            released_sizes[i] = 0;
            return;
        }
    }
}

CUresult physical_take(CUdevice device, uint64_t size_bytes, physical *out)
{
    for (size_t i = kept_count; i--;) {
        if (kept[i].device == device && kept[i].size_bytes == size_bytes) {
            *out = remove_kept(i);
            return CUDA_SUCCESS;
        }
    }
    make_room_if_missed(size_bytes);
    *out = (physical){0, size_bytes, device};
    return create(out);
}

CUresult physical_export(physical piece, int *fd)
{
    return DRIVER(cuMemExportToShareableHandle)(fd, piece.handle,
                                                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
}

CUresult physical_import(CUdevice device, int fd, uint64_t size_bytes, physical *out)
{
    *out = (physical){0, size_bytes, device, .is_borrowed = true};
    return DRIVER(cuMemImportFromShareableHandle)(&out->handle, host_pointer(fd),
                                                  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

static void keep_at_most(uint64_t most_bytes, size_t most_pieces)
{
    while (kept_count > most_pieces || kept_bytes > most_bytes)
        release(remove_kept(0));
}

void physical_give_back(physical piece)
{
    if (piece.size_bytes > room_bytes || piece.is_borrowed) {
        release(piece);
        return;
    }
    keep_at_most(room_bytes - piece.size_bytes, MAX_KEPT_PIECES - 1);
    kept[kept_count++] = piece;
    kept_bytes += piece.size_bytes;
}

bool physical_shrink(void)
{
    bool has_more = kept_bytes > LEAST_ROOM_BYTES;
    keep_at_most(room_bytes = LEAST_ROOM_BYTES, MAX_KEPT_PIECES);
    return has_more;
}

void physical_trim(void)
{
    keep_at_most(0, 0);
}
