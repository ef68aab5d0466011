#pragma once

namespace rushlight {

constexpr int kMaxThreads = 256;

namespace detail {
void run_in_parallel(int threads, int count, const void* work, void (*call)(const void* work, int index));
}

// Calls `work(index)` once for each index below `count`, on up to `threads` threads including the
// caller's. Each thread walks its own contiguous share, so that it reads memory as one stream, and
// then helps the others. The first exception reaches the caller.
//
// One pool serves the whole process, a region at a time; `work` must not start another.
template <class Work>
void parallel_for(int threads, int count, const Work& work) {
  if (threads <= 1 || count <= 1) {
    for (int index = 0; index < count; ++index) work(index);
    return;
  }
  detail::run_in_parallel(threads, count, &work,
                          [](const void* erased, int index) { (*static_cast<const Work*>(erased))(index); });
}

}  // namespace rushlight
