/* Virtual memory management. Physical memory is a stretch of one sparse file in memory, so that it
 * keeps its contents between mappings and can appear at several addresses. */
#include "cpu/driver/keys.h"
#include "cpu/driver/memory.h"
#include "cpu/driver/pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct physical {
    CUmemAllocationProp properties;
    int file;
    off_t file_offset;
    size_t size_bytes;
    unsigned retains, mappings;
    bool is_exported; /* another process may map it for ever */
} physical;

typedef struct {
    CUdeviceptr base;
    size_t size_bytes;
} reservation;

static VEC(reservation) reservations;
static int file = -1;
static off_t file_bytes;

static bool is_whole_granules(CUdeviceptr base, size_t size_bytes)
{
    return size_bytes && base % GRANULE_BYTES == 0 && size_bytes % GRANULE_BYTES == 0;
}

static bool is_reserved(CUdeviceptr base, size_t size_bytes)
{
    for (CUdeviceptr before = 0; before != base;) {
        before = base;
        VEC_EACH (r, reservations) {
            if (base - r->base >= r->size_bytes)
                continue;
            size_t room_bytes = r->base + r->size_bytes - base;
            if (size_bytes <= room_bytes)
                return true;
            base += room_bytes;
            size_bytes -= room_bytes;
        }
    }
    return false;
}

CUresult cuMemGetAllocationGranularity(size_t *size_bytes, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER();
    REQUIRE(properties && (unsigned)option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    ANSWER(size_bytes, GRANULE_BYTES);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size_bytes, size_t align_bytes,
                             CUdeviceptr wanted, unsigned long long flags)
{
    ENTER();
    REQUIRE(address && !flags && is_whole_granules(wanted, size_bytes));
    REQUIRE(!(align_bytes & (align_bytes - 1)));
    void *base = pages_reserve(size_bytes, MAX(align_bytes, GRANULE_BYTES), wanted);
    REQUIRE_OR(base, CUDA_ERROR_OUT_OF_MEMORY);
    VEC_PUSH(NULL, reservations, (reservation){address_of(base), size_bytes});
    ANSWER(address, address_of(base));
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size_bytes)
{
    ENTER();
    REQUIRE(!allocation_overlapping(address, size_bytes));
    VEC_EACH (r, reservations) {
        if (r->base == address && r->size_bytes == size_bytes) {
            *r = VEC_POP(reservations);
            pages_retire(pointer_at(address), size_bytes);
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

static bool file_grow(size_t size_bytes)
{
    if (file < 0)
        file = memfd_create("warpsan-cpu-device", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, file_bytes + size_bytes) != 0)
        return false;
    file_bytes += size_bytes;
    return true;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size_bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    ENTER();
    REQUIRE(handle && properties && !flags && is_whole_granules(0, size_bytes));
    REQUIRE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    if (properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        REQUIRE_DEVICE(properties->location.id);
    REQUIRE_OR(pages_charge(size_bytes), CUDA_ERROR_OUT_OF_MEMORY);
    if (!file_grow(size_bytes)) {
        pages_refund(size_bytes);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    physical *p = handle_new(sizeof *p, HANDLE_PHYSICAL);
    *p = (physical){*properties, file, file_bytes - size_bytes, size_bytes, .retains = 1};
    ANSWER(handle, address_of(p));
}

static CUresult physical_get(CUmemGenericAllocationHandle handle, physical **out)
{
    *out = pointer_at(handle);
    REQUIRE(*out && handle_is(*out, HANDLE_PHYSICAL) && (*out)->retains);
    return CUDA_SUCCESS;
}

static void physical_free_if_unused(physical *p)
{
    if (p->retains || p->mappings)
        return;
    if (p->file == file && !p->is_exported)
        fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, p->file_offset, p->size_bytes);
    if (p->file == file)
        pages_refund(p->size_bytes);
    else
        close(p->file);
    handle_free(p);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER();
    physical *p;
    TRY(physical_get(handle, &p));
    p->retains--;
    physical_free_if_unused(p);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *pointer)
{
    ENTER();
    const allocation *a = allocation_at(address_of(pointer));
    REQUIRE(handle && a && a->physical);
    a->physical->retains++;
    ANSWER(handle, address_of(a->physical));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    ENTER();
    physical *p;
    TRY(physical_get(handle, &p));
    ANSWER(properties, p->properties);
}

/* A shareable handle is the file, opened anew. Its position says which stretch is meant: the
 * stretch's offset, which is a whole number of granules, plus its length in granules. */
CUresult cuMemExportToShareableHandle(void *out, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    ENTER();
    physical *p;
    TRY(physical_get(handle, &p));
    REQUIRE(out && !flags && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
            (p->properties.requestedHandleTypes & type));
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", p->file);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    REQUIRE_OR(fd >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    lseek(fd, p->file_offset + (off_t)(p->size_bytes / GRANULE_BYTES), SEEK_SET);
    p->is_exported = true;
    ANSWER((int *)out, fd);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable,
                                        CUmemAllocationHandleType type)
{
    ENTER();
    REQUIRE(handle && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    int fd = (int)address_of(shareable);
    off_t position = lseek(fd, 0, SEEK_CUR), granules = position % GRANULE_BYTES;
    REQUIRE(granules > 0 && fcntl(fd, F_GET_SEALS) >= 0);
    int kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    REQUIRE_OR(kept >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    CUmemAllocationProp properties = {
        CU_MEM_ALLOCATION_TYPE_PINNED, type, {CU_MEM_LOCATION_TYPE_DEVICE}};
    physical *p = handle_new(sizeof *p, HANDLE_PHYSICAL);
    *p = (physical){properties, kept, position - granules, granules * GRANULE_BYTES, .retains = 1};
    ANSWER(handle, address_of(p));
}

CUresult cuMemMap(CUdeviceptr address, size_t size_bytes, size_t offset_bytes,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    ENTER();
    physical *p;
    TRY(physical_get(handle, &p));
    REQUIRE(!flags && is_whole_granules(address, size_bytes) && is_reserved(address, size_bytes));
    REQUIRE(!allocation_overlapping(address, size_bytes));
    REQUIRE_OR(!offset_bytes && size_bytes == p->size_bytes, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_OR(mmap(pointer_at(address), size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                    p->file, p->file_offset) != MAP_FAILED,
               CUDA_ERROR_OUT_OF_MEMORY);
    if (p->properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        keys_hide_from_host(pointer_at(address), size_bytes);
    allocation *a = allocation_record(MEMORY_MAPPED, address, size_bytes, NULL);
    a->device = p->properties.location.id;
    a->physical = p;
    p->mappings++;
    return CUDA_SUCCESS;
}

/* Whether the range is exactly a run of adjacent mappings. */
static bool is_whole_mappings(CUdeviceptr address, size_t size_bytes)
{
    for (size_t done_bytes = 0; done_bytes != size_bytes;) {
        const allocation *a = allocation_at(address + done_bytes);
        if (!a || !a->physical || a->base != address + done_bytes)
            return false;
        done_bytes += a->size_bytes;
    }
    return size_bytes;
}

static void mapping_set_access(allocation *a, CUmemAccess_flags access)
{
    const CUmemAccess_flags writable = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    if (access)
        exec_memory_map(pages_visible(), a->base, a->size_bytes, access == writable);
    if (a->access)
        exec_memory_unmap(pages_visible(), a->base, a->size_bytes, a->access == writable);
    a->access = access;
}

static CUresult find_grantee(CUmemLocation location, size_t *index)
{
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        ANSWER(index, MAX_DEVICES);
    REQUIRE_DEVICE(location.id);
    ANSWER(index, location.id);
}

static CUresult mapping_grant(allocation *a, const CUmemAccessDesc *grants, size_t grant_count)
{
    for (size_t i = 0, grantee; i < grant_count; i++) {
        TRY(find_grantee(grants[i].location, &grantee));
        a->granted[grantee] = grants[i].flags;
    }
    CUmemAccess_flags most = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    for (size_t i = 0; i < COUNT_OF(a->granted); i++)
        most = MAX(most, a->granted[i]);
    mapping_set_access(a, most);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size_bytes, const CUmemAccessDesc *grants,
                        size_t grant_count)
{
    ENTER();
    REQUIRE(grants && grant_count && is_whole_mappings(address, size_bytes));
    for (CUdeviceptr at = address; at < address + size_bytes; at += allocation_at(at)->size_bytes)
        TRY(mapping_grant(allocation_at(at), grants, grant_count));
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address)
{
    ENTER();
    const allocation *a = allocation_at(address);
    size_t grantee;
    REQUIRE(location && a);
    TRY(find_grantee(*location, &grantee));
    ANSWER(flags, a->granted[grantee]);
}

void mapping_find_reservation(const allocation *a, CUdeviceptr *base, size_t *size_bytes)
{
    VEC_EACH (r, reservations) {
        if (a->base - r->base < r->size_bytes) {
            *base = r->base;
            *size_bytes = r->size_bytes;
        }
    }
}

CUmemAllocationHandleType mapping_handle_types(const allocation *a)
{
    return a->physical->properties.requestedHandleTypes;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size_bytes)
{
    ENTER();
    REQUIRE(is_whole_mappings(address, size_bytes));
    /* Running work may have found these pages mapped a moment ago, and must not get a signal. */
    int protection = pages_in_use() ? PROT_READ | PROT_WRITE : PROT_NONE;
    REQUIRE_OR(mmap(pointer_at(address), size_bytes, protection,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED,
               CUDA_ERROR_OUT_OF_MEMORY);
    for (CUdeviceptr at = address; at < address + size_bytes;) {
        allocation *a = allocation_at(at);
        at += a->size_bytes;
        mapping_set_access(a, CU_MEM_ACCESS_FLAGS_PROT_NONE);
        a->physical->mappings--;
        physical_free_if_unused(a->physical);
        allocation_forget(a);
    }
    return CUDA_SUCCESS;
}
