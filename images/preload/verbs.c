/* Lists the node's emulated devices to programs that use libibverbs, and answers their questions from sysfs.
 *
 * No data moves through verbs. A call that would set up for that fails, and the run is skipped.
 * The structures are the leading members of those in infiniband/verbs.h. */
#include "rdma.h"

#include <endian.h>

enum { NODE_CA = 1, TRANSPORT_UNSPECIFIED = 4, MTU_4096 = 5, WIDTH_4X = 2, SPEED_25_GBIT = 32, LINK_INFINIBAND = 1 };

struct ibv_device {
    void *unused[2];
    int node_type, transport_type;
    char name[64], verbs_name[64], verbs_path[256], path[256];
    void *private[64]; /* libibverbs and its providers look past the public members */
};
struct ibv_context { struct ibv_device *device; void *private[63]; };
struct ibv_device_attr {
    char firmware[64];
    uint64_t node_guid, system_guid, largest_region, page_sizes;
    uint32_t vendor, part, revision;
    int limits[29];
    uint16_t partition_keys;
    uint8_t ack_delay, ports;
};
struct ibv_port_attr {
    int state, largest_mtu, mtu, gids;
    uint32_t capabilities, largest_message, violations[2];
    uint16_t partition_keys, lid, manager_lid;
    uint8_t lmc, lanes, manager_level, timeout, init_reply, width, speed, physical_state, link_layer, flags;
};
struct ibv_gid_entry { uint64_t gid[2]; uint32_t index, port, type, interface; };

static struct ibv_device listed[MOST_DEVICES];

static char *attribute(const struct ibv_device *device, const char *name, char text[static 64])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", device->path, name);
    read_text(path, text, 64);
    text[strcspn(text, "\n")] = '\0';
    return text;
}

/* Read 0x15b3, "4: ACTIVE" or 026d:00ff:fe00:0101. Of a longer number, the last 64 bits stay. */
static uint64_t number(const struct ibv_device *device, const char *name)
{
    static const char digits[] = "0123456789abcdef";
    char text[64];
    uint64_t value = 0;
    for (const char *next = attribute(device, name, text); *next && *next != ' '; next++)
        if (strchr(digits, *next))
            value = 16 * value + (strchr(digits, *next) - digits);
    return value;
}

static void describe_all(void)
{
    EACH_DEVICE(each) {
        char path[PATH_MAX];
        struct ibv_device *device = &listed[each - devices()];
        node_path(path, "infiniband/", each->name);
        snprintf(device->name, sizeof device->name, "%s", each->name);
        snprintf(device->verbs_name, sizeof device->verbs_name, "uverbs%d", (int)(device - listed));
        snprintf(device->path, sizeof device->path, "%.255s", path);
        device->node_type = number(device, "node_type");
        device->transport_type = device->node_type == NODE_CA ? 0 : TRANSPORT_UNSPECIFIED;
    }
}

struct ibv_device **ibv_get_device_list(int *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_all);
    const char *caller = CALLER;
    /* btl/openib is a plug-in of its own, or a part of these libraries. */
    bool is_openib = strstr(caller, "btl_openib") || strstr(caller, "common_verbs") || starts_with(caller, "libopen-pal");
    if (is_openib && listed->name[0])
        needs_real_rdma("btl/openib", ". Leave it out with --mca btl ^openib");
    struct ibv_device **list = calloc(MOST_DEVICES + 1, sizeof *list);
    int found = 0;
    if (list && !is_openib && !drives_hardware(caller))
        for (; found < MOST_DEVICES && listed[found].name[0]; found++)
            list[found] = &listed[found];
    if (count)
        *count = found;
    return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }
const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }
int ibv_get_device_index(struct ibv_device *device) { return device - listed; }
uint64_t ibv_get_device_guid(struct ibv_device *device) { return htobe64(number(device, "node_guid")); }

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context = calloc(1, sizeof *context);
    if (context)
        context->device = device;
    return context;
}

int ibv_close_device(struct ibv_context *context)
{
    free(context);
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *found)
{
    struct ibv_device *device = context->device;
    *found = (struct ibv_device_attr){
        .node_guid = ibv_get_device_guid(device),
        .system_guid = ibv_get_device_guid(device),
        .vendor = number(device, "device/vendor"),
        .part = number(device, "device/device"),
        .partition_keys = 1,
        .ports = 1,
    };
    attribute(device, "fw_ver", found->firmware);
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *found)
{
    struct ibv_device *device = context->device;
    if (port != 1)
        return errno = EINVAL;
    *found = (struct ibv_port_attr){
        .state = number(device, "ports/1/state"),
        .physical_state = number(device, "ports/1/phys_state"),
        .lid = number(device, "ports/1/lid"),
        .manager_lid = number(device, "ports/1/sm_lid"),
        .largest_mtu = MTU_4096, .mtu = MTU_4096, .gids = 1, .partition_keys = 1, .lanes = 1,
        .largest_message = 1 << 30, .width = WIDTH_4X, .speed = SPEED_25_GBIT,
        .link_layer = device->node_type == NODE_CA ? LINK_INFINIBAND : 0,
    };
    return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, uint64_t gid[2])
{
    uint64_t halves[] = {htobe64(0xfe80ULL << 48), ibv_get_device_guid(context->device)};
    memcpy(gid, halves, sizeof halves);
    return port == 1 && index == 0 ? 0 : -1;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index, struct ibv_gid_entry *entry)
{
    *entry = (struct ibv_gid_entry){.index = index, .port = port};
    return ibv_query_gid(context, port, index, entry->gid) ? EINVAL : 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t room)
{
    return room && _ibv_query_gid_ex(context, 1, 0, entries) == 0 ? 1 : -EINVAL;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type) { return *type = 0; }

int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, uint16_t *key)
{
    *key = 0xffff;
    return port == 1 && index == 0 ? 0 : -1;
}

int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, uint16_t key) { return key == 0xffff ? 0 : -1; }
int ibv_query_port_speed(void) { return EOPNOTSUPP; }
int _ibv_query_comp_cntr_caps(void) { return EOPNOTSUPP; }

/* Whatever else a program does with a device, it does with one of these or with their results. */
#define REFUSE(name, failure)                \
    long name(void)                          \
    {                                        \
        if (!drives_hardware(CALLER))        \
            needs_real_rdma(#name, "");      \
        errno = ENODEV;                      \
        return failure;                      \
    }

REFUSE(ibv_alloc_pd, 0) REFUSE(ibv_import_pd, 0) REFUSE(ibv_create_cq, 0) REFUSE(ibv_create_comp_channel, 0)
REFUSE(ibv_get_async_event, -1) REFUSE(umad_open_port, -ENODEV)
REFUSE(rdma_create_event_channel, 0) REFUSE(rdma_create_id, -1) REFUSE(rdma_create_ep, -1)
