/* What the modules of this folder export. apart.hpp says how to reach them. */
#ifndef TUTTI_APART_MODULES_H
#define TUTTI_APART_MODULES_H

#include <stdint.h>

struct tutti_caches {
  /* The first processor of each domain that this process is bound within; -1 if it is not. */
  int cache;
  int numa_node;
  int package;
  /* The host's last-level caches. */
  int cache_count;
  uint64_t cache_bytes;
};

/* In libtutti-hwloc.so. It leaves alone what it cannot find out. */
__attribute__((visibility("default"))) void tutti_find_caches(struct tutti_caches* caches);

/* Its texts last, and are null where they are not known. */
struct tutti_line {
  const char* symbol;
  const char* file;
  int line;
};

/* In libtutti-lines.so. For one thread at a time. */
__attribute__((visibility("default"))) struct tutti_line tutti_find_line(const char* module_path,
                                                                         uint64_t offset);

#endif
