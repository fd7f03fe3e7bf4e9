! Each constructor of communicators, in the binding of the subroutine that contains this.
subroutine construct()
  HANDLE(MPI_Comm) :: world, made, grid, bridge
  HANDLE(MPI_Group) :: group
  integer :: other(1)

  world = MPI_COMM_WORLD
  other = 1 - rank
  call MPI_Comm_group(world, group, e)
  call MPI_Comm_create(world, group, made, e)
  call expect_made()
  call MPI_Comm_create_group(world, group, 7, made, e)
  call expect_made()
  call MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made, e)
  call expect_made()
  call MPI_Cart_create(world, 2, [2, 1], [.false., .true.], .false., grid, e)
  call expect_made()
  call MPI_Cart_sub(grid, [.true., .false.], made, e)
  call expect_made()
  call MPI_Graph_create(world, 2, [1, 2], [1, 0], .false., made, e)
  call expect_made()
  call MPI_Dist_graph_create(world, 1, [rank], [1], other, [1], MPI_INFO_NULL, .false., made, e)
  call expect_made()
  call MPI_Dist_graph_create_adjacent(world, 1, other, [1], 1, other, [1], MPI_INFO_NULL, &
                                      .false., made, e)
  call expect_made()
  call MPI_Comm_split(world, rank, 0, made, e)
  call expect_made()
  call MPI_Intercomm_create(made, 0, world, other(1), 7, bridge, e)
  call MPI_Intercomm_merge(bridge, rank == 1, made, e)
  call expect_made()
end subroutine
