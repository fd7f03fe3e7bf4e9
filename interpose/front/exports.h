/* An MPI name of ours is to be found only in a process that has it from elsewhere too. */
#ifndef TUTTI_FRONT_EXPORTS_H
#define TUTTI_FRONT_EXPORTS_H

#include <stdbool.h>
#include <stdint.h>

#include "back_end.h"

struct exported {
  const char* name;
  tutti_function function;
  tutti_function (*resolver)(void);
  bool is_collective;
  bool is_needed; /* Another object defined the name when we were loaded. */
  uint32_t hash;
};

/* The function if another object defines the name by now, or else null. */
tutti_function resolve(const struct exported* exported);

/* Exports the static function SYMBOL_entry as SYMBOL. */
#define EXPORT(symbol, is_collective)                                                       \
  extern __typeof__(symbol##_entry)(symbol)                                                 \
      __attribute__((alias(#symbol "_entry"), visibility("default")));                      \
  static tutti_function symbol##_resolver(void);                                            \
  __attribute__((used, section("tutti_exports"),                                            \
                 aligned(8))) static struct exported symbol##_exported = {                  \
      #symbol, (tutti_function)symbol##_entry, symbol##_resolver, is_collective, false, 0}; \
  static tutti_function symbol##_resolver(void) { return resolve(&symbol##_exported); }

/* Our entry point of a collective, or null if that is not the name of one. */
tutti_function collective_named(const char* name);

/* What takes one of the native MPI's collectives before we can; all null if nothing does. */
struct tutti_rival find_rival(void);

#endif
