/* Reads and changes the symbol tables of loaded objects without the dynamic loader, whose functions
 * must not be called while it is binding a name. */
#ifndef TUTTI_LOADED_OBJECTS_H
#define TUTTI_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct object {
  const struct dl_phdr_info* loaded;
  bool is_ours;
  Elf64_Sym* symbols;
  const char* names;
  const uint32_t* gnu_hash;
  const uint32_t* old_hash;
  const Elf64_Rela* relocations; /* All but the relative ones and those of the PLT. */
  size_t relocation_count;
  const Elf64_Rela* plt_relocations;
  size_t plt_relocation_count;
};

/* Visits the objects in loading order, the program first, until `visit` returns true. */
bool any_object(bool (*visit)(const struct object* object, void* context), void* context);

uint32_t gnu_hash_of(const char* name);

/* The object's own definition of the name, or null. `hash` is its `gnu_hash_of`. */
Elf64_Sym* definition_in(const struct object* object, const char* name, uint32_t hash);

/* Allows writing to bytes within one segment of the object, or puts back what the loader allowed.
 * False if the system refuses. */
bool set_writable(const struct object* object, const void* start, size_t bytes, bool is_writable);

/* Turns the object's calls of each function to its replacement, unless that is null. False if the
 * system refuses. */
bool rebind_imports(const struct object* object, void* (*replacement_of)(const char* name));

#endif
