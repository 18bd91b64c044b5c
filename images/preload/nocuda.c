/* Hides coll/cuda, which conda-forge's later builds have inside the library and a stock build lacks.
 *
 * It would wrap every reduction, and it crashes when it is enabled first or given a negative priority.
 * A parameter cannot keep it out, since a case's own `--mca coll ^...` replaces that. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* The leading members of mca_base_component_t and mca_base_framework_t. */
struct component { int mca[3]; char project[16]; int release[3]; char type[32]; int version[3]; char name[64]; };
struct framework { const char *names[3]; void *functions[3]; int flags, users; const struct component **built_in; };

int mca_base_framework_components_register(struct framework *framework, int flags)
{
    size_t count = 0, kept = 0;
    while (framework->built_in && framework->built_in[count])
        count++;
    const struct component **others = calloc(count + 1, sizeof *others);
    for (size_t i = 0; others && i < count; i++)
        if (strcmp(framework->built_in[i]->name, "cuda") != 0)
            others[kept++] = framework->built_in[i];
    if (others && kept < count)
        framework->built_in = others;
    else
        free(others);

    /* Python loads the library privately, so look from the object that holds the framework. */
    Dl_info holder;
    dladdr(framework, &holder);
    int (*real)(struct framework *, int) = dlsym(dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD), __func__);
    return real(framework, flags);
}
