/* Marks what a shared library offers to others. Everything else in it is hidden. */
#ifndef WARPSAN_BASE_EXPORT_H
#define WARPSAN_BASE_EXPORT_H

#define EXPORT __attribute__((visibility("default")))

#endif
