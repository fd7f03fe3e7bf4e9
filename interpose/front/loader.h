#ifndef TUTTI_FRONT_LOADER_H
#define TUTTI_FRONT_LOADER_H

#include "back_end.h"

/* The back end for the MPI in this process, loaded on first need. Null while there is no MPI, and,
 * after one warning, for an MPI that has no back end. */
const struct tutti_back_end* load_back_end(void);

/* Null until `load_back_end` has succeeded. */
const struct tutti_back_end* loaded_back_end(void);

/* By the launcher's word, for where there is no MPI to ask. */
bool is_first_rank(void);

#endif
