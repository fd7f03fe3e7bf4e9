#pragma once

#include <mpi.h>

#include <random>
#include <vector>

namespace tutti::test {

/// Makes nested datatypes from all of MPI's constructors, and frees them when it is destroyed.
class RandomTypes {
 public:
  explicit RandomTypes(unsigned seed) : random_(seed) {}
  RandomTypes(const RandomTypes&) = delete;
  RandomTypes& operator=(const RandomTypes&) = delete;
  ~RandomTypes();

  /// Uncommitted, unless `depth` is 0.
  MPI_Datatype make(int depth);

 private:
  template <typename Number = int>
  std::vector<Number> draw(int count, int least, int most);
  int between(int least, int most) { return std::uniform_int_distribution{least, most}(random_); }

  MPI_Datatype basic();
  MPI_Datatype regular(MPI_Datatype element);
  MPI_Datatype listed(MPI_Datatype element);
  MPI_Datatype structure(int depth);
  MPI_Datatype subarray(MPI_Datatype element);
  MPI_Datatype darray(MPI_Datatype element);

  std::mt19937 random_;
  std::vector<MPI_Datatype> made_;
};

}  // namespace tutti::test
