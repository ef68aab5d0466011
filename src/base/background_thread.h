#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

#include "base/on_exit.h"
namespace rushlight {

// Starts a thread that takes no asynchronous signals, which belong to the host program's threads.
template <class Work>
std::thread start_background_thread(Work&& work) {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const OnExit restore([&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); });
  return std::thread(std::forward<Work>(work));
}

}  // namespace rushlight
