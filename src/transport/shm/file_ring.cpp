#include "transport/shm/file_ring.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "transport/joint_step.hpp"

namespace tutti {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

File new_socket() {
  return {socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0), "making a local socket"};
}

/// Binds or connects.
int use_name(decltype(&connect) action, const File& socket, std::uint64_t name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // A name that starts with a zero byte is abstract.
  const char* end = fmt::format_to(address.sun_path + 1, "tutti-{:016x}", name);
  return action(socket.number(), reinterpret_cast<sockaddr*>(&address),
                static_cast<socklen_t>(end - reinterpret_cast<char*>(&address)));
}

/// The kernel translates the peer's user into this process's namespace.
bool leads_to_own_user(const File& socket) {
  ucred peer{};
  socklen_t bytes = sizeof peer;
  return getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
         peer.uid == geteuid();
}

/// A message of one byte, with room for one descriptor.
struct Envelope {
  char byte = 0;
  iovec body{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &body,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};

  cmsghdr* header() { return CMSG_FIRSTHDR(&message); }
};

}  // namespace

FileRing::FileRing() : listener_(new_socket()) {
  if (getentropy(&invitation_, sizeof invitation_) != 0 ||
      use_name(bind, listener_, invitation_.name) != 0 ||
      listen(listener_.number(), SOMAXCONN) != 0) {
    fail_in("listening for a local rank");
  }
}

void FileRing::follow(const Invitation& previous) {
  constexpr const char* step = "reaching a local rank's socket";
  previous_ = new_socket();
  if (use_name(connect, previous_, previous.name) != 0) {
    fail_in(step);
  }
  if (!leads_to_own_user(previous_)) {
    fail_in(step, EACCES);
  }
  if (send(previous_.number(), &previous.secret, sizeof(Secret), MSG_NOSIGNAL) < 0) {
    fail_in(step);
  }
}

void FileRing::admit_follower() {
  while (next_.number() < 0) {
    File caller{accept4(listener_.number(), nullptr, nullptr, socket_flags),
                "admitting a local rank"};
    if (Secret told{}; leads_to_own_user(caller) &&
                       recv(caller.number(), &told, sizeof told, 0) == sizeof told &&
                       told == invitation_.secret) {
      next_ = std::move(caller);
    }
  }
  listener_ = {};
}

File FileRing::pass(File given, const std::function<void()>& while_waiting) {
  Envelope outgoing;
  *outgoing.header() = {
      .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  int number = given.number();
  std::memcpy(CMSG_DATA(outgoing.header()), &number, sizeof number);
  const auto wait_for = [&](const File& socket, short event, const char* step) {
    if (errno == EPIPE || errno == ECONNRESET) {
      throw FollowingFailure{step};
    }
    if (errno != EAGAIN) {
      fail_in(step);
    }
    while_waiting();
    pollfd wanted{.fd = socket.number(), .events = event};
    poll(&wanted, 1, 1);
  };
  while (sendmsg(next_.number(), &outgoing.message, MSG_NOSIGNAL) < 0) {
    wait_for(next_, POLLOUT, "passing memory to a local rank");
  }
  given = {};

  constexpr const char* step = "taking a local rank's memory";
  Envelope incoming;
  while (recvmsg(previous_.number(), &incoming.message, MSG_CMSG_CLOEXEC) < 0) {
    wait_for(previous_, POLLIN, step);
  }
  if ((incoming.message.msg_flags & MSG_CTRUNC) != 0) {
    fail_in(step, EMFILE);
  }
  if (incoming.header() == nullptr) {
    throw FollowingFailure{step};
  }
  std::memcpy(&number, CMSG_DATA(incoming.header()), sizeof number);
  return {number, step};
}

}  // namespace tutti
