#pragma once

// The DeviceBuffer layer: memory, CUDA streams, timing and launches. See docs/device-buffers.md.

#include <perdix/device/buffer.hpp>
#include <perdix/device/cuda_stream.hpp>
#include <perdix/device/launch.hpp>
#include <perdix/device/library.hpp>
#include <perdix/device/mapped.hpp>
#include <perdix/device/runtime.hpp>
#include <perdix/device/span.hpp>
#include <perdix/device/timer.hpp>
