#ifndef TUTTI_FRONT_SYMBOLS_H
#define TUTTI_FRONT_SYMBOLS_H

/* The definition that callers would reach without Tutti: the next in the search order, or else one
 * in a library that was opened with RTLD_LOCAL. Null if there is none. */
void* next_symbol(const char* name);

/* See tutti_finder. */
void* symbol_beside(const char* name, const char* neighbour);

/* The path of the loaded object that holds `address`. */
const char* file_of(const void* address);

#endif
