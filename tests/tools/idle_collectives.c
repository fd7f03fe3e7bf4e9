/* Collectives that do nothing, to show that validation notices. */
#define IDLE(name) \
  __attribute__((visibility("default"))) int MPI_##name(void) { return 0; }

IDLE(Allreduce)
IDLE(Allgather)
IDLE(Alltoall)
IDLE(Bcast)
IDLE(Reduce)
IDLE(Gather)
IDLE(Gatherv)
IDLE(Scatter)
IDLE(Scatterv)
IDLE(Allgatherv)
IDLE(Alltoallv)
IDLE(Reduce_scatter)
IDLE(Reduce_scatter_block)
IDLE(Scan)
IDLE(Exscan)
