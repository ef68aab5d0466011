#pragma once

#include <cstddef>
#include <memory>

namespace rushlight {

// Memory that gives itself back to whoever lent it.
using Memory = std::shared_ptr<std::byte>;

// Zeroed, page-aligned memory that becomes resident only as it is touched, in huge pages where it can.
Memory allocate_pages(size_t bytes);

}  // namespace rushlight
