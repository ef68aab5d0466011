#pragma once

#include <functional>

#include "rushlight/hub.h"

namespace rushlight::ruby {

// Runs `work` while other Ruby threads run. It must not touch Ruby.
void without_gvl(const std::function<void()>& work);

// A Poll for such work. Signal handlers run here, and Ctrl-C, Timeout and Thread#kill end the work.
void check_interrupts();

// The same for downloads.
inline void check_download(const DownloadProgress&) { check_interrupts(); }

}  // namespace rushlight::ruby
