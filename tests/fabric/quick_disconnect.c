/* Preloaded, it keeps MPICH 4.0 from hanging in MPI_Finalize over UCX's TCP, as it often does with
 * or without Tutti: a rank waits for a peer to confirm their parting, but the peer has gone on into
 * the launcher's barrier, where it answers nothing. */
#include <stddef.h>

/* No request means that it is done. UCX frees the endpoint with its worker, after that barrier. */
void* ucp_disconnect_nb(void* endpoint) {
  (void)endpoint;
  return NULL;
}
