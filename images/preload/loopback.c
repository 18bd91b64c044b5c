/* Makes the host pass for a node, on the `local` back end: it has the node's name, which MPIBED_HOSTNAME
 * gives, and what would listen on every interface listens on loopback alone. */
#define _GNU_SOURCE
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *system)
{
    int error = syscall(SYS_uname, system);
    if (!error && getenv("MPIBED_HOSTNAME"))
        snprintf(system->nodename, sizeof system->nodename, "%s", getenv("MPIBED_HOSTNAME"));
    return error;
}

int gethostname(char *name, size_t size)
{
    struct utsname system;
    uname(&system);
    snprintf(name, size, "%s", system.nodename);
    return 0;
}

int bind(int socket, __CONST_SOCKADDR_ARG wanted, socklen_t size)
{
    union { struct sockaddr_in v4; struct sockaddr_in6 v6; } address = {0};
    if (size > sizeof address)
        return syscall(SYS_bind, socket, wanted.__sockaddr__, size);
    memcpy(&address, wanted.__sockaddr__, size);
    if (address.v4.sin_family == AF_INET)
        address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address.v6.sin6_family == AF_INET6)
        address.v6.sin6_addr = in6addr_loopback;
    return syscall(SYS_bind, socket, &address, size);
}
