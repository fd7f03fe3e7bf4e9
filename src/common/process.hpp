// Small services of the operating system that several parts need.
#pragma once

#include <pthread.h>
#include <sys/utsname.h>

#include <csignal>
#include <string>

namespace tutti {

inline std::string own_host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

/// Hold one while making a thread. That takes its maker's mask, and the program's signals are for
/// its own threads.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace tutti
