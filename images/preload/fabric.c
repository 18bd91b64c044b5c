/* Gives libfabric's devices the PCI addresses that the node's hwloc file has for them.
 *
 * mtl/ofi picks a NIC by its PCI address, which libfabric's tcp provider never reports. MPIBED_PCI holds
 * "hs0=0000:10:00.0,hs1=..." in the case's order, and each provider's devices are listed in that order. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ofi.h"

#pragma weak dlvsym /* musl has none */

enum { FI_BUS_PCI = 1, FI_CLASS_NIC = 20, FI_DUP = 15 };

struct nic;
struct nic_ops {
    size_t size;
    int (*close)(struct nic *);
    void *bind;
    int (*control)(struct nic *, int, void *);
};
struct bus { int type; uint16_t domain; uint8_t bus, device, function; };
struct nic {
    size_t class;
    void *context;
    const struct nic_ops *ops;
    void *device_attr;
    struct bus *bus_attr;
    void *link_attr, *provider_attr;
};

/* A NIC lives as long as the process, so copies of an entry share it. */
static int keep(struct nic *nic) { return 0; }

static int control(struct nic *nic, int command, void *copy)
{
    if (command != FI_DUP)
        return -ENOSYS;
    *(struct nic **)copy = nic;
    return 0;
}

static const struct nic_ops ops = {sizeof ops, keep, NULL, control};

/* Return the device's PCI address inside MPIBED_PCI, so that addresses compare in the case's order. */
static const char *address_of(const struct info *entry)
{
    const char *name = entry->domain_attr ? entry->domain_attr->name : NULL;
    for (const char *item = getenv("MPIBED_PCI"); name && item; item = strchr(item, ',')) {
        item += *item == ',';
        if (strncmp(item, name, strlen(name)) == 0 && item[strlen(name)] == '=')
            return item + strlen(name) + 1;
    }
    return NULL;
}

/* Read a number and the sign after it. New headers give sscanf a name that old libraries lack. */
static unsigned take_hexadecimal(const char **text)
{
    static const char digits[] = "0123456789abcdef";
    unsigned number = 0;
    for (; **text && strchr(digits, **text); ++*text)
        number = 16 * number + (strchr(digits, **text) - digits);
    *text += **text != '\0';
    return number;
}

static void attach(struct info *entry, const char *address)
{
    struct { struct nic nic; struct bus bus; void *empty[8]; } *all = calloc(1, sizeof *all);
    if (!all)
        return;
    struct bus *bus = &all->bus;
    bus->type = FI_BUS_PCI;
    bus->domain = take_hexadecimal(&address);
    bus->bus = take_hexadecimal(&address);
    bus->device = take_hexadecimal(&address);
    bus->function = take_hexadecimal(&address);
    all->nic = (struct nic){FI_CLASS_NIC, NULL, &ops, all->empty, bus, all->empty, NULL};
    entry->nic = &all->nic;
}

/* A provider lists all devices once for each of its variants. Say whether this entry begins another round. */
static int begins_round(const struct info *entry, const struct info *round)
{
    for (; round; round = round->next)
        if (strcmp(entry->fabric_attr->provider, round->fabric_attr->provider) != 0
            || (address_of(entry) && address_of(entry) == address_of(round)))
            return 1;
    return 0;
}

static int precedes(const struct info *entry, const struct info *other)
{
    return address_of(entry) && (!address_of(other) || address_of(entry) < address_of(other));
}

static struct info *describe(struct info *entries)
{
    struct info *sorted = NULL, **round = &sorted;
    while (entries) {
        struct info *entry = entries;
        entries = entry->next;
        if (address_of(entry) && !entry->nic)
            attach(entry, address_of(entry));
        if (begins_round(entry, *round))
            while (*round)
                round = &(*round)->next;
        struct info **place = round;
        while (*place && !precedes(entry, *place))
            place = &(*place)->next;
        entry->next = *place;
        *place = entry;
    }
    return sorted;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct info *hints, struct info **found)
{
    static __thread int depth;
    void *library = dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return -ENOSYS;
    /* Open MPI's packages link to version 1.3, which in libfabric 2 calls this function again. */
    getinfo *real = depth || !dlvsym ? NULL : dlvsym(library, "fi_getinfo", "FABRIC_1.3");
    if (!real)
        real = dlsym(library, "fi_getinfo");
    depth++;
    int error = real(version, node, service, flags, hints, found);
    if (--depth == 0 && !error)
        *found = describe(*found);
    return error;
}
