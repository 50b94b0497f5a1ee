/* Threads of the shim's own. */
#ifndef WARPSAN_RUNTIME_OWN_THREAD_H
#define WARPSAN_RUNTIME_OWN_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* The thread is detached, and receives none of the signals that are meant for the program. */
static inline bool own_thread_start(void *(*run)(void *))
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool is_started = pthread_create(&thread, NULL, run, NULL) == 0 && pthread_detach(thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_started;
}

#endif
