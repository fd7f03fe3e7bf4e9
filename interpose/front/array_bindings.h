#ifndef TUTTI_FRONT_ARRAY_BINDINGS_H
#define TUTTI_FRONT_ARRAY_BINDINGS_H

/* Has the collectives of Open MPI's Fortran procedures whose names end in _fts or _f08ts come to
 * our C entry points, in the libraries that are loaded by now. */
void take_over_array_bindings(void);

#endif
