/* Descriptors travel over a Unix socket, which needs no right to trace, as pidfd_getfd does. It has
 * two addresses. The abstract one needs no shared folder, but belongs to a network namespace. The
 * other lies in /dev/shm, which containers share if the driver's own IPC is to work between them.
 */
#include "runtime/memory/fd_passing.h"

#include "runtime/core/own_thread.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { CALLER_PATIENCE_SECONDS = 2, RETRY_MICROSECONDS = 10000 };

typedef enum { ENTRANCE_ABSTRACT, ENTRANCE_FILE, ENTRANCES } entrance;

static struct {
    int sockets[ENTRANCES]; /* -1 for one that could not be made */
    uint64_t name;          /* 0 until it is open */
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

/* Returns its size. */
static socklen_t address_of(uint64_t name, entrance which, struct sockaddr_un *out)
{
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(out->sun_path, sizeof out->sun_path, "%swarpsan-%016" PRIx64,
                          which == ENTRANCE_FILE ? "/dev/shm/" : "@", name);
    if (which == ENTRANCE_ABSTRACT)
        out->sun_path[0] = '\0';
    return offsetof(struct sockaddr_un, sun_path) + length;
}

/* Returns a socket that listens at the door, or is connected to it; or -1. */
static int socket_at(uint64_t name, entrance which, bool is_listening)
{
    struct sockaddr_un address;
    socklen_t size_bytes = address_of(name, which, &address);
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

/* Returns false if the program has closed descriptors that were not its own. */
static bool answer(int socket)
{
    int caller = accept4(socket, NULL, NULL, SOCK_CLOEXEC);
    if (caller >= 0) {
        serve(caller);
        close(caller);
    } else if (errno == EBADF || errno == ENOTSOCK || errno == EINVAL) {
        return false;
    } else {
        usleep(RETRY_MICROSECONDS);
    }
    return true;
}

static void *answer_door(void *unused)
{
    struct pollfd entrances[ENTRANCES];
    for (entrance i = 0; i < ENTRANCES; i++)
        entrances[i] = (struct pollfd){.fd = door.sockets[i], .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(entrances, ENTRANCES, -1)) > 0)
        for (entrance i = 0; i < ENTRANCES; i++)
            if (entrances[i].revents && !answer(entrances[i].fd))
                return unused;
    return unused;
}

/* Nobody would answer in a child, so callers would wait for ever once the parent has gone. */
static void close_door(void)
{
    for (entrance i = 0; door.name && i < ENTRANCES; i++)
        close_quietly(door.sockets[i]);
    door.name = 0;
}

void fd_passing_remove_file(void)
{
    struct sockaddr_un address;
    address_of(door.name, ENTRANCE_FILE, &address);
    if (door.name)
        unlink(address.sun_path);
}

static bool draw(void *bytes, size_t size_bytes)
{
    return TEMP_FAILURE_RETRY(getrandom(bytes, size_bytes, 0)) == (ssize_t)size_bytes;
}

static bool open_door(parcel_source *source)
{
    uint64_t name;
    if (!draw(&name, sizeof name) ||
        (door.sockets[ENTRANCE_ABSTRACT] = socket_at(name | 1, ENTRANCE_ABSTRACT, true)) < 0)
        return false;
    door.name = name | 1;
    door.sockets[ENTRANCE_FILE] = socket_at(door.name, ENTRANCE_FILE, true);
    door.source = source;
    if (own_thread_start(answer_door) && !pthread_atfork(NULL, NULL, close_door))
        return true;
    fd_passing_remove_file();
    close_door();
    errno = EAGAIN;
    return false;
}

bool fd_passing_issue(parcel_source *source, ticket *out)
{
    if (!door.name && !open_door(source))
        return false;
    out->door = door.name;
    return draw(out->key, sizeof out->key);
}

bool fd_passing_is_ours(const ticket *t)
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

bool fd_passing_fetch(const ticket *t, parcel *out)
{
    int fd = -1;
    for (entrance i = 0; fd < 0 && i < ENTRANCES; i++)
        fd = socket_at(t->door, i, false);
    if (fd < 0) {
        errno = errno == ENOENT ? ECONNREFUSED : errno;
        return false;
    }
    bool has_it = TEMP_FAILURE_RETRY(send(fd, t, sizeof *t, MSG_NOSIGNAL)) == sizeof *t &&
                  receive_parcel(fd, out);
    close_quietly(fd);
    return has_it;
}
