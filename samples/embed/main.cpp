// Calls y = a * x + y from C++: first on host arrays, then on a cl_mem of the application's own.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <exception>

#include "runtime/function.h"
#include "runtime/opencl/opencl_device.h"

using namespace tir2cl::runtime;

int main(int argc, char** argv) try {
  // An application that has a queue already passes it to OpenCLDevice::on_queue.
  const std::shared_ptr<OpenCLDevice> device = OpenCLDevice::open();
  Function saxpy(device, load_program(argc > 1 ? argv[1] : "saxpy.cl"));

  float a = 2;
  std::array<float, 3> x{1, 2, 3};
  std::array<float, 3> y{};
  const std::array<int64_t, 1> shape{3};
  const std::array args{TensorView{DType::Float32, {}, &a}, TensorView{DType::Float32, shape, x.data()},
                        TensorView{DType::Float32, shape, y.data()}};
  // The first call builds and allocates, and the others only copy and launch.
  for (int call = 0; call < 10; ++call) saxpy.call(args);
  std::printf("host arrays: %g %g %g\n", y[0], y[1], y[2]);

  cl_context context = nullptr;
  clGetCommandQueueInfo(device->queue(), CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
  cl_mem own = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof y, y.data(), nullptr);
  const OwnedHandle adopted(*device, device->adopt(own));
  saxpy.attach(find_param(saxpy.plan(), "y"), adopted.get());
  saxpy.call(args);
  clEnqueueReadBuffer(device->queue(), own, CL_TRUE, 0, sizeof y, y.data(), 0, nullptr, nullptr);
  clReleaseMemObject(own);
  std::printf("own cl_mem: %g %g %g\n", y[0], y[1], y[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
