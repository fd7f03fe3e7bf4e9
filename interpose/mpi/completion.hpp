// The functions that take requests. Each has MPI's own parameters, after `next`: the function that
// the caller would have reached without Tutti. They are only called while `Requests::are_in_use`.
#pragma once

#include <mpi.h>

namespace tutti::mpi::completion {

/// A function that takes the next one of its kind, and then that one's parameters.
template <typename... Parameters>
using Wrapper = int(int (*next)(Parameters...), Parameters...);

using TestAll = Wrapper<int, MPI_Request*, int*, MPI_Status*>;
using TestAny = Wrapper<int, MPI_Request*, int*, int*, MPI_Status*>;
using Some = Wrapper<int, MPI_Request*, int*, int*, MPI_Status*>;

Wrapper<MPI_Request*, MPI_Status*> Wait;
Wrapper<int, MPI_Request*, MPI_Status*> Waitall;
Wrapper<int, MPI_Request*, int*, MPI_Status*> Waitany;
Some Waitsome;
Wrapper<MPI_Request*, int*, MPI_Status*> Test;
TestAll Testall;
TestAny Testany;
Some Testsome;
Wrapper<MPI_Request, int*, MPI_Status*> Request_get_status;
TestAll Request_get_status_all;
TestAny Request_get_status_any;
Some Request_get_status_some;
Wrapper<MPI_Request*> Start;
Wrapper<int, MPI_Request*> Startall;
Wrapper<MPI_Request*> Request_free;
/// A call in flight may outlive its op.
Wrapper<MPI_Op*> Op_free;

}  // namespace tutti::mpi::completion
