/* An allocator for CuPy that takes each block from one of CuPy's pools, and gives the array a
 * stand-in. It is written against Python's stable interface, since in Python it would add a third
 * to a small operation. In outline:
 *
 *     def allocate(size):
 *         block = pool.malloc(size)
 *         address = stand_in_begin(block.ptr, size)
 *         owner = a capsule that holds the block, and ends the stand-in when it dies
 *         return MemoryPointer(UnownedMemory(address, block.mem.size, owner, block.device_id), 0)
 */
#include "base/export.h"
#include "runtime/core/python_frames.h"
#include "runtime/objects/pointers.h"
#include "runtime/pools/stand_ins.h"

#include <stddef.h>

typedef struct python_object python_object;

typedef struct {
    const char *name;
    python_object *(*call)(python_object *self, python_object *positional, python_object *named);
    int flags;
    const char *help;
} python_method;

enum { TAKES_POSITIONAL = 1, TAKES_NAMED = 2 };

FROM_PYTHON python_object *PyCFunction_NewEx(python_method *, python_object *, python_object *);
FROM_PYTHON python_object *PyObject_Call(python_object *, python_object *, python_object *);
FROM_PYTHON python_object *PyObject_CallFunctionObjArgs(python_object *, ...);
FROM_PYTHON python_object *PyObject_GetAttr(python_object *, python_object *);
FROM_PYTHON python_object *PyTuple_GetItem(python_object *, ptrdiff_t);
FROM_PYTHON python_object *PyLong_FromUnsignedLongLong(unsigned long long);
FROM_PYTHON unsigned long long PyLong_AsUnsignedLongLongMask(python_object *);
FROM_PYTHON python_object *PyCapsule_New(void *, const char *, void (*)(python_object *));
FROM_PYTHON void *PyCapsule_GetPointer(python_object *, const char *);
FROM_PYTHON void *PyCapsule_GetContext(python_object *);
FROM_PYTHON int PyCapsule_SetContext(python_object *, void *);
FROM_PYTHON python_object *PyErr_Occurred(void);
FROM_PYTHON void PyErr_Clear(void);
FROM_PYTHON void *PyEval_SaveThread(void);
FROM_PYTHON void PyEval_RestoreThread(void *);
FROM_PYTHON void Py_IncRef(python_object *);
FROM_PYTHON void Py_DecRef(python_object *); /* takes NULL */

/* The tuple that warpsan_frameworks/adjust.py passes. */
enum { POOL_MALLOC, UNOWNED_MEMORY, MEMORY_POINTER, NAME_PTR, NAME_MEM, NAME_SIZE, NAME_DEVICE_ID };

static void drop(python_object *const *reference)
{
    Py_DecRef(*reference);
}

#define OWNED __attribute__((cleanup(drop))) python_object *

/* Both ends may wait for the device, whose host callbacks may want the interpreter. */
static uint64_t begin_unlocked(uint64_t block, uint64_t size_bytes)
{
    void *thread = PyEval_SaveThread();
    uint64_t address = stand_in_begin(block, size_bytes);
    PyEval_RestoreThread(thread);
    return address;
}

static void end_unlocked(uint64_t address)
{
    void *thread = PyEval_SaveThread();
    stand_in_end(address, false);
    PyEval_RestoreThread(thread);
}

static void end_owner(python_object *owner)
{
    end_unlocked((uintptr_t)PyCapsule_GetPointer(owner, NULL));
    Py_DecRef(PyCapsule_GetContext(owner));
}

static python_object *attribute(python_object *parts, python_object *of, int name)
{
    return of ? PyObject_GetAttr(of, PyTuple_GetItem(parts, name)) : NULL;
}

/* 0 if it is none. */
static uint64_t number_of(python_object *number)
{
    uint64_t value = number ? PyLong_AsUnsignedLongLongMask(number) : 0;
    if (!PyErr_Occurred())
        return value;
    PyErr_Clear();
    return 0;
}

/* NULL, with the stand-in ended, if CuPy's classes are not as we know them. */
static python_object *point_to_stand_in(python_object *parts, python_object *block,
                                        uint64_t address)
{
    OWNED owner = PyCapsule_New(host_pointer(address), NULL, end_owner);
    if (!owner) {
        end_unlocked(address);
        return NULL;
    }
    Py_IncRef(block);
    PyCapsule_SetContext(owner, block);
    OWNED pooled = attribute(parts, block, NAME_MEM);
    OWNED size = attribute(parts, pooled, NAME_SIZE);
    OWNED device = size ? attribute(parts, block, NAME_DEVICE_ID) : NULL;
    OWNED start = device ? PyLong_FromUnsignedLongLong(address) : NULL;
    OWNED offset = start ? PyLong_FromUnsignedLongLong(0) : NULL;
    if (!offset)
        return NULL;
    OWNED memory = PyObject_CallFunctionObjArgs(PyTuple_GetItem(parts, UNOWNED_MEMORY), start, size,
                                                owner, device, NULL);
    if (!memory)
        return NULL;
    return PyObject_CallFunctionObjArgs(PyTuple_GetItem(parts, MEMORY_POINTER), memory, offset,
                                        NULL);
}

static python_object *allocate(python_object *parts, python_object *positional,
                               python_object *named)
{
    python_object *block = PyObject_Call(PyTuple_GetItem(parts, POOL_MALLOC), positional, named);
    if (!block)
        return NULL;
    uint64_t size_bytes = number_of(PyTuple_GetItem(positional, 0));
    OWNED start = attribute(parts, block, NAME_PTR);
    uint64_t in_pool = number_of(start), address = begin_unlocked(in_pool, size_bytes);
    python_object *pointer = address == in_pool ? NULL : point_to_stand_in(parts, block, address);
    if (!pointer) {
        PyErr_Clear();
        return block;
    }
    Py_DecRef(block);
    return pointer;
}

/* Call it with the interpreter's lock. */
EXPORT python_object *warpsan_cupy_allocator(python_object *parts)
{
    static python_method method = {"malloc", allocate, TAKES_POSITIONAL | TAKES_NAMED};
    return PyCFunction_NewEx(&method, parts, NULL);
}

EXPORT int warpsan_can_keep_pools(void)
{
    return stand_ins_are_possible();
}
