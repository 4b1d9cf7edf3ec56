// Comes before the product's headers in each file of the model. The ring touches shared memory
// only through portable.hpp, so handing that file's builtins to the checker hands over every access, along with the
// memory order that the product gives it.
#pragma once

#include "model/checker.hpp"

#ifdef PERDIX_INLINE
#error "portable.hpp has been read already, with the real builtins"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __atomic_load_n ::perdix::model::load
#define __atomic_store_n ::perdix::model::store
#define __atomic_fetch_add ::perdix::model::add
#define __atomic_compare_exchange_n ::perdix::model::exchange
#define __atomic_thread_fence ::perdix::model::fence
#define __builtin_memcpy ::perdix::model::copy
// NOLINTEND(bugprone-reserved-identifier)

#include <perdix/detail/portable.hpp>

#undef __atomic_load_n
#undef __atomic_store_n
#undef __atomic_fetch_add
#undef __atomic_compare_exchange_n
#undef __atomic_thread_fence
#undef __builtin_memcpy
