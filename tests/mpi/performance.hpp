// What `perform` and `Pending` need of a call of any kind.
#pragma once

#include <memory>

#include "call.hpp"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT(Name) MPIX_##Name##_init
#else
#define PERSISTENT(Name) MPI_##Name##_init
#endif

/// Within `invoke`. The arguments are the blocking form's.
#define IN_FORM(Name, name, ...)                                             \
  (call_.form == CallForm::blocking      ? MPI_##Name(__VA_ARGS__)           \
   : call_.form == CallForm::nonblocking ? MPI_I##name(__VA_ARGS__, request) \
                                         : PERSISTENT(Name)(__VA_ARGS__, MPI_INFO_NULL, request))

namespace suite {

class Performance {
 public:
  explicit Performance(const Call& call) : call_(call) {}
  virtual ~Performance() = default;

  /// Writes inputs that differ from the last ones.
  virtual void fill() = 0;
  /// Returns MPI's error code.
  virtual int invoke(MPI_Request* request) = 0;
  virtual void check() = 0;

  [[noreturn]] void complain(const std::string& what) const;
  [[nodiscard]] const Call& call() const { return call_; }

 protected:
  Call call_;
  std::uint64_t fills_ = 0;
};

std::unique_ptr<Performance> performance_with_edges(const Call& call);

}  // namespace suite
