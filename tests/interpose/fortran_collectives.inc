! Each collective in one form. IN_FORM gives its name, LAST its last arguments, and COMPLETE ends it.
call IN_FORM(Barrier)(MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '00000000', '00000000')
out(1:2) = in(1:2)
call IN_FORM(Bcast)(out, 2, MPI_INTEGER, 1, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '56000000', '56000000')
call IN_FORM(Allreduce)(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '68000000', '68000000')
call IN_FORM(Reduce)(in, out, 2, MPI_INTEGER, MPI_SUM, 1, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '00000000', '68000000')
call IN_FORM(Scan)(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '12000000', '68000000')
call IN_FORM(Exscan)(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, LAST)
COMPLETE
if (rank == 0) out = 0
call expect(e, '00000000', '12000000')
call IN_FORM(Reduce_scatter_block)(in, out, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '68000000', 'AC000000')
call IN_FORM(Reduce_scatter)(in, out, counts, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '60000000', '8A000000')
call IN_FORM(Allgather)(in, 2, MPI_INTEGER, out, 1, pair, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '12560000', '12560000')
call IN_FORM(Alltoall)(in, 2, MPI_INTEGER, out, 1, pair, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '12560000', '34780000')
call IN_FORM(Gather)(in, 2, MPI_INTEGER, out, 1, pair, 1, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '00000000', '12560000')
call IN_FORM(Scatter)(in, 2, MPI_INTEGER, out, 1, pair, 1, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '56000000', '78000000')
call IN_FORM(Allgatherv)(in, own, MPI_INTEGER, out, counts, offsets, pair, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '56780012', '56780012')
call IN_FORM(Gatherv)(in, own, MPI_INTEGER, out, counts, offsets, pair, 1, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '00000000', '56780012')
call IN_FORM(Scatterv)(in, counts, offsets, pair, out, own, MPI_INTEGER, 1, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, 'BC000000', '56780000')
call IN_FORM(Alltoallv)(in, counts, offsets, pair, out, owns, halves, MPI_INTEGER, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, 'BC007800', '56781234')
call IN_FORM(Alltoallw)(in, ones, sources, pairs, out, twos, places, integers, MPI_COMM_WORLD, LAST)
COMPLETE
call expect(e, '07803400', '05601200')
call IN_FORM(Neighbor_allgather)(in, 2, MPI_INTEGER, out, 1, pair, graph, LAST)
COMPLETE
call expect(e, '56000000', '12000000')
call IN_FORM(Neighbor_alltoall)(in, 2, MPI_INTEGER, out, 1, pair, graph, LAST)
COMPLETE
call expect(e, '56000000', '12000000')
call IN_FORM(Neighbor_allgatherv)(in, 2, MPI_INTEGER, out, ones, offsets, pair, graph, LAST)
COMPLETE
call expect(e, '00000056', '00000012')
call IN_FORM(Neighbor_alltoallv)(in, twos, ones, MPI_INTEGER, out, ones, offsets, pair, graph, LAST)
COMPLETE
call expect(e, '00000067', '00000023')
call IN_FORM(Neighbor_alltoallw)(in, ones, from_byte, pairs, out, twos, to_byte, integers, graph, LAST)
COMPLETE
call expect(e, '00007800', '00003400')
#undef IN_FORM
#undef LAST
#undef COMPLETE
