/* Shows libfabric's users each emulated device under its own provider: efa, psm2 or verbs;ofi_rxm. Underneath,
 * each is libfabric's tcp;ofi_rxm on the device's NIC.
 *
 * Entries get their new names on the way out, and their own again for each call that takes one back in.
 * This library comes before fabric.c's, which gives the entries their order and PCI addresses. */
#include "rdma.h"

#include "ofi.h"

#include <strings.h>

#pragma weak dlvsym /* musl has none */

enum { NO_DATA = -ENODATA };
static const uint64_t PROVIDERS_ONLY = 1ULL << 54;
static const char LIBRARY[] = "libfabric.so.1", CARRIER[] = "tcp;ofi_rxm";

static char *subnets[MOST_DEVICES]; /* the name that tcp gives to each device's fabric */

/* ---- Listing ---- */

/* Say whether a list such as "efa,verbs" or "^tcp" admits a provider. An item names all of it, or one layer. */
static bool admits(const char *list, const char *provider)
{
    if (!list || !*list)
        return true;
    bool negated = *list == '^';
    for (const char *item = list + negated; *item; item += strspn(item, ",")) {
        size_t length = strcspn(item, ",");
        for (const char *layer = provider; layer; layer = strchr(layer, ';') ? strchr(layer, ';') + 1 : NULL)
            if (strncasecmp(item, layer, length) == 0 && (!layer[length] || layer[length] == ';'))
                return !negated;
        item += length;
    }
    return negated;
}

static bool is_wanted(const struct device *device, const struct info *hints)
{
    const struct fabric_attr *fabric = hints ? hints->fabric_attr : NULL;
    const char *domain = hints && hints->domain_attr ? hints->domain_attr->name : NULL;
    return strcmp(device->provider, "-") != 0 && admits(getenv("FI_PROVIDER"), device->provider)
        && (!fabric || (admits(fabric->provider, device->provider) && (!fabric->name || !strcmp(fabric->name, device->fabric))))
        && (!domain || !strcmp(domain, device->domain));
}

static void replace(char **text, const char *by)
{
    free(*text);
    *text = by ? strdup(by) : NULL;
}

static void discard(struct info *entries)
{
    ((void (*)(struct info *))function_of(LIBRARY, "fi_freeinfo"))(entries);
}

/* Return a copy of the hints that asks the carrier instead. */
static struct info *for_carrier(const struct info *hints)
{
    struct info *(*duplicate)(const struct info *) =
        dlvsym ? dlvsym(dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD), "fi_dupinfo", "FABRIC_1.3") : NULL;
    if (!duplicate)
        duplicate = function_of(LIBRARY, "fi_dupinfo");
    struct info *copy = hints ? duplicate(hints) : NULL;
    if (copy && copy->fabric_attr) {
        replace(&copy->fabric_attr->provider, CARRIER);
        replace(&copy->fabric_attr->name, NULL);
    }
    if (copy && copy->domain_attr)
        replace(&copy->domain_attr->name, NULL);
    return copy;
}

/* Take the carrier's first entry for a device out of a list, and rename it. */
static struct info *take(struct info **entries, const struct device *device)
{
    while (*entries && (strcmp((*entries)->fabric_attr->provider, CARRIER) || strcmp((*entries)->domain_attr->name, device->nic)))
        entries = &(*entries)->next;
    struct info *entry = *entries;
    if (entry) {
        *entries = entry->next;
        entry->next = NULL;
        replace(&subnets[device - devices()], entry->fabric_attr->name);
        replace(&entry->fabric_attr->provider, device->provider);
        replace(&entry->fabric_attr->name, device->fabric);
        replace(&entry->domain_attr->name, device->domain);
    }
    return entry;
}

/* libfabric reads FI_PROVIDER as it starts, and would drop the carrier. So it is hidden for that moment, and
 * applied here. Changing a letter is safe beside other threads, as unsetenv is not. */
static void start_with_every_provider(void)
{
    char *value = getenv("FI_PROVIDER"), *name = value ? value - strlen("FI_PROVIDER=") : NULL;
    void *parameters;
    int count;
    if (!name)
        return;
    *name = 'f';
    if (((int (*)(void **, int *))function_of(LIBRARY, "fi_getparams"))(&parameters, &count) == 0)
        ((void (*)(void *))function_of(LIBRARY, "fi_freeparams"))(parameters);
    *name = 'F';
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct info *hints, struct info **found)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    getinfo *next = dlsym(RTLD_NEXT, "fi_getinfo");
    if (flags & PROVIDERS_ONLY || drives_hardware(CALLER) || !function_of(LIBRARY, "fi_getinfo"))
        return next(version, node, service, flags, hints, found);
    pthread_once(&once, start_with_every_provider);

    struct info *carried = NULL, *others = NULL, *all = NULL, **end = &all, *copy = for_carrier(hints);
    next(version, node, service, flags, copy, &carried);
    /* In libfabric's order of providers. */
    for (const char *const *provider = (const char *const[]){"efa", "psm2", "verbs", NULL}; *provider; provider++)
        EACH_DEVICE(device)
            if (admits(*provider, device->provider) && is_wanted(device, hints) && (*end = take(&carried, device)))
                end = &(*end)->next;
    discard(carried);
    discard(copy);

    int error = next(version, node, service, flags, hints, &others);
    for (struct info *entry = error ? NULL : others; entry; entry = others) {
        others = entry->next;
        entry->next = NULL;
        if (admits(getenv("FI_PROVIDER"), entry->fabric_attr->provider))
            end = &(*end = entry)->next;
        else
            discard(entry);
    }
    *found = all;
    return all ? 0 : error ?: NO_DATA;
}

/* ---- Opening ---- */

/* A fabric or a domain. Its table of functions starts with the table's size. */
struct object { size_t class; void *context, *common; void **functions; };
typedef int opener(struct object *, struct info *, struct object **, void *, void *);

/* The functions that take an entry, by their places in struct fi_ops_fabric and struct fi_ops_domain. */
enum { DOMAIN = 1, DOMAIN2 = 6, ENDPOINT = 3, SCALABLE_ENDPOINT = 4, ENDPOINT2 = 11 };

/* Give an object a table of its own with one function replaced. The word before it is the original table. */
static void hook(struct object *object, bool first, size_t place, opener *by)
{
    size_t size = (size_t)object->functions[0];
    if (first) {
        void **copy = malloc(size + sizeof *copy);
        if (!copy)
            abort();
        copy[0] = object->functions;
        object->functions = memcpy(copy + 1, object->functions, size);
    }
    if (place < size / sizeof(void *) && object->functions[place])
        object->functions[place] = by;
}

static int as_carrier(size_t place, struct object *parent, struct info *entry, struct object **made, void *a, void *b)
{
    opener *real = ((void **)parent->functions[-1])[place];
    EACH_DEVICE(device) {
        if (entry && entry->domain_attr && entry->domain_attr->name && !strcmp(entry->domain_attr->name, device->domain)) {
            struct fabric_attr fabric = *entry->fabric_attr;
            char *domain = entry->domain_attr->name;
            entry->fabric_attr->provider = (char *)CARRIER;
            entry->fabric_attr->name = subnets[device - devices()];
            entry->domain_attr->name = (char *)device->nic;
            int error = real(parent, entry, made, a, b);
            *entry->fabric_attr = fabric;
            entry->domain_attr->name = domain;
            return error;
        }
    }
    return real(parent, entry, made, a, b);
}

static int hook_domain(int error, struct object **domain);

#define OPENER(name, call) \
    static int name(struct object *parent, struct info *entry, struct object **made, void *a, void *b) { return call; }

OPENER(open_domain, hook_domain(as_carrier(DOMAIN, parent, entry, made, a, b), made))
OPENER(open_domain2, hook_domain(as_carrier(DOMAIN2, parent, entry, made, a, b), made))
OPENER(open_endpoint, as_carrier(ENDPOINT, parent, entry, made, a, b))
OPENER(open_endpoint2, as_carrier(ENDPOINT2, parent, entry, made, a, b))
OPENER(open_scalable_endpoint, as_carrier(SCALABLE_ENDPOINT, parent, entry, made, a, b))

static int hook_domain(int error, struct object **domain)
{
    if (!error) {
        hook(*domain, true, ENDPOINT, open_endpoint);
        hook(*domain, false, ENDPOINT2, open_endpoint2);
        hook(*domain, false, SCALABLE_ENDPOINT, open_scalable_endpoint);
    }
    return error;
}

int fi_fabric(struct fabric_attr *attr, struct object **fabric, void *context)
{
    __typeof__(fi_fabric) *real = function_of(LIBRARY, "fi_fabric");
    EACH_DEVICE(device) {
        if (attr && attr->provider && subnets[device - devices()] && !strcmp(attr->provider, device->provider)) {
            struct fabric_attr given = *attr;
            attr->provider = (char *)CARRIER;
            attr->name = subnets[device - devices()];
            int error = real(attr, fabric, context);
            *attr = given;
            if (!error) {
                hook(*fabric, true, DOMAIN, open_domain);
                hook(*fabric, false, DOMAIN2, open_domain2);
            }
            return error;
        }
    }
    return real(attr, fabric, context);
}
