#include <hwloc.h>
#include <stdlib.h>

#include "modules.h"

static int enclosing(hwloc_topology_t topology, hwloc_const_bitmap_t binding,
                     hwloc_obj_type_t level) {
  hwloc_obj_t domain = hwloc_get_next_obj_covering_cpuset_by_type(topology, binding, level, NULL);
  return domain != NULL && hwloc_bitmap_isincluded(binding, domain->cpuset)
             ? hwloc_bitmap_first(domain->cpuset)
             : -1;
}

void tutti_find_caches(struct tutti_caches* caches) {
  /* Its plug-ins are slow to load, and only find devices. The program does not see this variable.
   */
  setenv("HWLOC_PLUGINS_PATH", "", 0);
  hwloc_topology_t topology = NULL;
  if (hwloc_topology_init(&topology) != 0) {
    return;
  }
  /* Every rank of a host does this at once, so it reads no more than it needs and moves nowhere. */
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_bitmap_t binding = hwloc_bitmap_alloc();
  if (binding != NULL && hwloc_topology_load(topology) == 0 &&
      hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) == 0) {
    caches->cache = enclosing(topology, binding, HWLOC_OBJ_L3CACHE);
    caches->numa_node = enclosing(topology, binding, HWLOC_OBJ_NUMANODE);
    caches->package = enclosing(topology, binding, HWLOC_OBJ_PACKAGE);
    hwloc_obj_t first = hwloc_get_obj_by_type(topology, HWLOC_OBJ_L3CACHE, 0);
    if (first != NULL) {
      caches->cache_count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_L3CACHE);
      caches->cache_bytes = first->attr->cache.size;
    }
  }
  hwloc_bitmap_free(binding);
  hwloc_topology_destroy(topology);
}
