#pragma once

#include <memory>
#include <string>
#include <vector>

#include "transport/transport.hpp"

namespace tutti {

class Post;

/// What the runtime needs of the MPI underneath it. Its members are the whole job.
class NativeMpi : public Bootstrap {
 public:
  /// Collective: rank 0's text, on all ranks.
  virtual std::string broadcast(std::string text) = 0;
  /// Collective: all ranks' texts, on rank 0.
  virtual std::vector<std::string> gather(const std::string& text) = 0;
  virtual void barrier(const std::function<void()>& while_waiting) = 0;
  /// Its point-to-point calls, as a transport.
  virtual std::unique_ptr<Transport> open_transport(std::uint64_t job_key) = 0;
  /// Ends the job with a message: after a failure in mid-collective, going on would hang the peers.
  [[noreturn]] virtual void abort(std::string_view message) = 0;

  std::string version;
  bool is_threaded = false;  ///< Several threads may call at once.
  /// Every wait of its own runs a hook from which Tutti may call it.
  bool moves_calls_in_flight = false;
  Post* post = nullptr;  ///< For races.
};

}  // namespace tutti
