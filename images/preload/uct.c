/* Shows UCX each emulated device as a memory domain with InfiniBand's transports. Underneath, each of those is
 * UCX's own tcp transport on the device's NIC.
 *
 * UCP and Open MPI see the names and figures, and choose among them as they do on hardware.
 * The structures are the leading members of those in uct/api/uct.h, which hold from UCX 1.9 on. */
#include "rdma.h"

enum { FIELD_COUNT = 2, FIELD_DOMAINS = 4, OPEN_DEVICE = 1, NO_MEMORY = -4, MOST_TRANSPORTS = 8 };

struct component_attr { uint64_t fields; char name[16]; unsigned count; char (*domains)[16]; };
struct resource { char transport[10], device[32]; int type; uint8_t system_device; };
struct iface_params { uint64_t fields, cpus[16], mode; const char *transport, *device; };
struct figures { double overhead, own_bandwidth, shared_bandwidth, latency, latency_per_peer; uint8_t priority; };

/* UCX's own overheads, in seconds. DC also pays for connecting. */
static const struct transport { const char *name; double overhead, latency; } transports[] = {
    {"rc_mlx5", 40e-9, 600e-9}, {"dc_mlx5", 40e-9, 660e-9}, {"rc_verbs", 75e-9, 600e-9},
    {"ud_mlx5", 80e-9, 630e-9}, {"ud_verbs", 105e-9, 630e-9}, {NULL},
};
static const double TCP_OVERHEAD = 50e-6, BANDWIDTH = 100e9 / 8 * 64 / 66;

/* A result is a ucs_status_t, which is one byte. */
#define REAL(name) ((__typeof__(name) *)function_of("libuct.so.0", #name))

/* What an open memory domain or interface stands for. An address is used again, so the newest note counts. */
static struct note { void *handle; const void *meaning; struct note *older; } *notes;

static void remember(void *handle, const void *meaning)
{
    struct note *note = malloc(sizeof *note);
    if (!note)
        abort();
    *note = (struct note){handle, meaning, notes};
    while (!__atomic_compare_exchange_n(&notes, &note->older, note, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

static const void *recall(void *handle)
{
    struct note *note = __atomic_load_n(&notes, __ATOMIC_ACQUIRE);
    while (note && note->handle != handle)
        note = note->older;
    return note ? note->meaning : NULL;
}

static const struct transport *transport_named(const char *name)
{
    for (const struct transport *each = transports; name && each->name; each++)
        if (strcmp(name, each->name) == 0)
            return each;
    return NULL;
}

static bool is_offered(const struct device *device) { return strcmp(device->transports, "-") != 0; }

/* A component starts with its name. */
static bool is_tcp(const void *component) { return strcmp(component, "tcp") == 0; }

/* btl/uct needs the hardware's own reads and atomics, so it sees no device. Say whether it is the caller. */
static bool is_btl(const char *caller)
{
    if (!starts_with(caller, "libopen-pal") && !strstr(caller, "btl_uct"))
        return false;
    const char *chosen = getenv("OMPI_MCA_btl");
    if (chosen && *chosen != '^' && strstr(chosen, "uct"))
        needs_real_rdma("btl/uct", "");
    return true;
}

int8_t uct_component_query(void *component, struct component_attr *attr)
{
    int8_t status = REAL(uct_component_query)(component, attr);
    if (status || !is_tcp(component) || is_btl(CALLER))
        return status;
    unsigned count = 1; /* tcp's own */
    EACH_DEVICE(device) {
        if (is_offered(device) && attr->fields & FIELD_DOMAINS)
            snprintf(attr->domains[count], sizeof *attr->domains, "%s", device->name);
        count += is_offered(device);
    }
    if (attr->fields & FIELD_COUNT)
        attr->count = count;
    return status;
}

int8_t uct_md_open(void *component, const char *name, const void *config, void **domain)
{
    const struct device *found = NULL;
    EACH_DEVICE(device)
        if (is_tcp(component) && strcmp(name, device->name) == 0)
            found = device;
    int8_t status = REAL(uct_md_open)(component, found ? "tcp" : name, config, domain);
    if (!status)
        remember(*domain, found);
    return status;
}

int8_t uct_md_query_tl_resources(void *domain, struct resource **resources, unsigned *count)
{
    int8_t status = REAL(uct_md_query_tl_resources)(domain, resources, count);
    const struct device *device = recall(domain);
    if (status || !device)
        return status;
    struct resource *all = *resources, *own = calloc(MOST_TRANSPORTS, sizeof *own);
    if (!own)
        return NO_MEMORY;
    unsigned made = 0;
    for (unsigned i = 0; i < *count && !made; i++) {
        if (strcmp(all[i].device, device->nic) != 0)
            continue;
        for (const char *name = device->transports; *name; name += strspn(name, ",")) {
            int length = strcspn(name, ",");
            own[made] = all[i];
            snprintf(own[made].transport, sizeof own->transport, "%.*s", length, name);
            snprintf(own[made++].device, sizeof own->device, "%s:1", device->name);
            name += length;
        }
    }
    free(all);
    *resources = own;
    *count = made;
    return status;
}

int8_t uct_md_iface_config_read(void *domain, const char *transport, const char *prefix, const char *file, void **config)
{
    return REAL(uct_md_iface_config_read)(domain, transport_named(transport) ? "tcp" : transport, prefix, file, config);
}

int8_t uct_iface_open(void *domain, void *worker, struct iface_params *params, const void *config, void **iface)
{
    const struct transport *transport = params->mode & OPEN_DEVICE ? transport_named(params->transport) : NULL;
    /* The whole structure's size depends on the release, so the names are changed in place and put back. */
    struct iface_params given = *params;
    EACH_DEVICE(device) {
        if (transport && starts_with(given.device, device->name) && given.device[strlen(device->name)] == ':') {
            params->transport = "tcp";
            params->device = device->nic;
        }
    }
    int8_t status = REAL(uct_iface_open)(domain, worker, params, config, iface);
    if (transport)
        *params = given;
    if (!status)
        remember(*iface, transport);
    return status;
}

int8_t uct_iface_query(void *iface, double *attr)
{
    static __typeof__(uct_iface_query) *real;
    real = real ?: REAL(uct_iface_query);
    int8_t status = real(iface, attr);
    const struct transport *transport = recall(iface);
    /* The figures' place has moved between releases. tcp's overhead, the first of them, has not changed. */
    for (int i = 0; transport && !status && i < 64; i++) {
        if (attr[i] == TCP_OVERHEAD) {
            *(struct figures *)&attr[i] = (struct figures){transport->overhead, 0, BANDWIDTH, transport->latency};
            break;
        }
    }
    return status;
}
