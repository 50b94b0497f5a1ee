/* Descriptors travel over a Unix socket with an abstract name. That needs no shared folder and no
 * right to trace, which pidfd_getfd does, and it leaves nothing behind after a crash. */
#include "runtime/memory/courier.h"

#include "runtime/own_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { CALLER_PATIENCE_SECONDS = 2, RETRY_MICROSECONDS = 10000 };

static struct {
    int socket;
    uint64_t name; /* 0 until it is open */
    parcel_source *source;
} door;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} descriptor_space;

static void close_quietly(int fd)
{
    int saved = errno;
    close(fd);
    errno = saved;
}

/* Returns a socket that listens at the door, or is connected to it; or -1. */
static int socket_at(uint64_t name, bool is_listening)
{
    struct sockaddr_un address = {AF_UNIX};
    int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "warpsan-%016" PRIx64, name);
    socklen_t size_bytes = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    const struct sockaddr *at = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0 || (is_listening ? !bind(fd, at, size_bytes) && !listen(fd, SOMAXCONN)
                                : !TEMP_FAILURE_RETRY(connect(fd, at, size_bytes))))
        return fd;
    close_quietly(fd);
    return -1;
}

static void send_parcel(int caller, parcel p)
{
    descriptor_space space = {.header = {.cmsg_len = CMSG_LEN(sizeof p.fd),
                                         .cmsg_level = SOL_SOCKET,
                                         .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&space.header), &p.fd, sizeof p.fd);
    struct msghdr message = {.msg_iov = &(struct iovec){&p, sizeof p},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    sendmsg(caller, &message, MSG_NOSIGNAL);
}

static void serve(int caller)
{
    struct timeval patience = {CALLER_PATIENCE_SECONDS};
    setsockopt(caller, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ticket t;
    parcel p;
    memset(&p, 0, sizeof p);
    if (TEMP_FAILURE_RETRY(recv(caller, &t, sizeof t, 0)) == sizeof t && door.source(&t, &p)) {
        send_parcel(caller, p);
        close(p.fd);
    }
    shutdown(caller, SHUT_RDWR); /* a child that was forked meanwhile holds it too */
}

static void *answer_door(void *unused)
{
    for (;;) {
        int caller = accept4(door.socket, NULL, NULL, SOCK_CLOEXEC);
        if (caller >= 0) {
            serve(caller);
            close(caller);
        } else if (errno == EBADF || errno == ENOTSOCK || errno == EINVAL) {
            return unused; /* the program has closed descriptors that were not its own */
        } else {
            usleep(RETRY_MICROSECONDS);
        }
    }
}

/* Nobody would answer in a child, so callers would wait for ever once the parent has gone. */
static void close_door(void)
{
    if (door.name)
        close(door.socket);
    door.name = 0;
}

static bool draw(void *bytes, size_t size_bytes)
{
    return TEMP_FAILURE_RETRY(getrandom(bytes, size_bytes, 0)) == (ssize_t)size_bytes;
}

static bool open_door(parcel_source *source)
{
    uint64_t name;
    if (!draw(&name, sizeof name) || (door.socket = socket_at(name | 1, true)) < 0)
        return false;
    door.name = name | 1;
    door.source = source;
    if (own_thread_start(answer_door) && !pthread_atfork(NULL, NULL, close_door))
        return true;
    close_door();
    errno = EAGAIN;
    return false;
}

bool courier_issue(parcel_source *source, ticket *out)
{
    if (!door.name && !open_door(source))
        return false;
    out->door = door.name;
    return draw(out->key, sizeof out->key);
}

bool courier_is_ours(const ticket *t)
{
    return t->door == door.name;
}

static bool receive_parcel(int fd, parcel *out)
{
    descriptor_space space;
    struct msghdr message = {.msg_iov = &(struct iovec){out, sizeof *out},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_CMSG_CLOEXEC));
    if (length < 0)
        return false;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int))) {
        errno = length ? EMFILE : ENOENT;
        return false;
    }
    memcpy(&out->fd, CMSG_DATA(header), sizeof out->fd);
    if (length == sizeof *out)
        return true;
    close(out->fd);
    errno = EPROTO;
    return false;
}

bool courier_fetch(const ticket *t, parcel *out)
{
    int fd = socket_at(t->door, false);
    if (fd < 0)
        return false;
    bool has_it = TEMP_FAILURE_RETRY(send(fd, t, sizeof *t, MSG_NOSIGNAL)) == sizeof *t &&
                  receive_parcel(fd, out);
    close_quietly(fd);
    return has_it;
}
