#include "probes/socket_limits.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "harness/timing.hpp"
#include "harness/workload.hpp"
#include "probes/figure.hpp"

namespace tutti::bench {
namespace {

int checked(int result) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), "a loopback socket");
  }
  return result;
}

int connect_ranks(bool listens) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  int descriptor = checked(socket(AF_INET, SOCK_STREAM, 0));
  if (listens) {
    checked(bind(descriptor, any_address, length));
    checked(listen(descriptor, 1));
    checked(getsockname(descriptor, any_address, &length));
  }
  PMPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (listens) {
    const int listener = descriptor;
    descriptor = checked(accept(listener, nullptr, nullptr));
    close(listener);
  } else {
    checked(connect(descriptor, any_address, length));
  }
  const int on = 1;
  checked(setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
  return descriptor;
}

/// It polls, as an MPI does.
void transfer(int descriptor, bool sends, std::byte* data, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved =
        sends ? send(descriptor, data + done, bytes - done, MSG_DONTWAIT | MSG_NOSIGNAL)
              : recv(descriptor, data + done, bytes - done, MSG_DONTWAIT);
    if (moved > 0) {
      done += static_cast<std::size_t>(moved);
    } else if (moved == 0 || errno != EAGAIN) {
      throw std::system_error(moved == 0 ? ECONNRESET : errno, std::generic_category(),
                              "a loopback socket");
    }
  }
}

}  // namespace

void measure_socket() {
  constexpr std::size_t long_bytes = 1 << 20;
  const bool is_first = rank_in(MPI_COMM_WORLD) == 0;
  const int descriptor = connect_ranks(is_first);
  const Buffer buffer(long_bytes);
  const auto one_way_seconds = [&](std::size_t bytes, int calls) {
    return median_of_rounds(
               MPI_COMM_WORLD, calls, [] {},
               [&] {
                 transfer(descriptor, is_first, buffer.data(), bytes);
                 transfer(descriptor, !is_first, buffer.data(), bytes);
               }) /
           2;
  };
  say_figure("Bare loopback socket, 8 B one way (us)", 1e6 * one_way_seconds(8, 200));
  say_figure("Bare loopback socket, 1 MiB one way (GB/s)",
             long_bytes / one_way_seconds(long_bytes, 5) / 1e9);
  close(descriptor);
}

}  // namespace tutti::bench
