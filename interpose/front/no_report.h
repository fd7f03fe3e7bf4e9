/* A user who has asked for a report must hear why there is none. */
#ifndef TUTTI_FRONT_NO_REPORT_H
#define TUTTI_FRONT_NO_REPORT_H

void note_start_of_mpi(void);

#endif
