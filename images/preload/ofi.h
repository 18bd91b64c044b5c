/* The leading members of libfabric's structures, so that one build serves every release. */
#include <stddef.h>
#include <stdint.h>

struct fabric_attr { void *fabric; char *name, *provider; };
struct info {
    struct info *next;
    uint64_t caps, mode;
    uint32_t address_format;
    size_t source_length, destination_length;
    void *source, *destination, *handle, *tx_attr, *rx_attr, *endpoint_attr;
    struct { void *domain; char *name; } *domain_attr;
    struct fabric_attr *fabric_attr;
    struct nic *nic;
};
typedef int getinfo(uint32_t, const char *, const char *, uint64_t, const struct info *, struct info **);
