/* Gives UCX a boot id for each node, made from the node's name.
 *
 * UCX and UCC tell hosts apart by the kernel's boot id, which all containers share. UCC then takes ranks on
 * two nodes that have the same pid for one process. Docker's AppArmor profile forbids a mount over the file. */
#include <stdint.h>
#include <unistd.h>

int ucs_sys_get_boot_id(uint64_t *high, uint64_t *low)
{
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    *high = 0;
    *low = 0xcbf29ce484222325; /* the FNV-1a hash */
    for (const char *next = name; *next; next++)
        *low = (*low ^ (unsigned char)*next) * 0x100000001b3;
    return 0; /* UCS_OK */
}
