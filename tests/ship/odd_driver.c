// Stands before the real OpenCL, and does one thing that our test drivers never do, but a phone's might.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

#if defined(ABORTS_KERNELS)
cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void* value, size_t* size_out) {
  const cl_int status = REAL(clGetEventInfo)(event, what, size, value, size_out);
  if (what == CL_EVENT_COMMAND_EXECUTION_STATUS) *(cl_int*)value = CL_OUT_OF_RESOURCES;
  return status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) { return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST; }

#elif defined(MISCOMPILES_NEW_SUMS)
// In a kernel that the scheduler wrote, whose accumulators are called `total`, every sum starts from 1.
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* sizes,
                                     cl_int* status) {
  char* text = sizes != NULL ? strndup(texts[0], sizes[0]) : strdup(texts[0]);
  for (char* at = strstr(text, "total"); at != NULL && (at = strstr(at, "0.0f")) != NULL;) *at = '1';
  const cl_program program = REAL(clCreateProgramWithSource)(context, 1, (const char**)&text, NULL, status);
  free(text);
  return program;
}

#elif defined(GIVES_NO_BINARY)
cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void* value, size_t* size_out) {
  if (what == CL_PROGRAM_BINARY_SIZES) memset(value, 0, size);
  if (what == CL_PROGRAM_BINARY_SIZES || what == CL_PROGRAM_BINARIES) return CL_SUCCESS;
  return REAL(clGetProgramInfo)(program, what, size, value, size_out);
}

#elif defined(HAS_PORTABLE_BINARIES)
// A program's binary is its source, so that a stored one suits every machine.
cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t size, void* value, size_t* size_out) {
  if (what == CL_PROGRAM_BINARY_SIZES) return REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, value);
  if (what == CL_PROGRAM_BINARIES) return REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, -1, *(char**)value, NULL);
  return REAL(clGetProgramInfo)(program, what, size, value, size_out);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* status) {
  return REAL(clCreateProgramWithSource)(context, 1, (const char**)binaries, NULL, status);
}

#elif defined(LOGS_CALLS)
// Appends a letter to calls.log for each call that matters to a model's speed. A capital one waits.
static void note(int letter) {
  FILE* log = fopen("calls.log", "a");
  fputc(letter, log);
  fclose(log);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  note('b');
  return REAL(clCreateBuffer)(context, flags, size, host, status);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  note('o');
  return REAL(clCreateKernel)(program, name, status);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset, size_t size,
                            const void* host, cl_uint count, const cl_event* events, cl_event* event) {
  note(waits ? 'W' : 'w');
  return REAL(clEnqueueWriteBuffer)(queue, buffer, waits, offset, size, host, count, events, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool waits, size_t offset, size_t size, void* host,
                           cl_uint count, const cl_event* events, cl_event* event) {
  note(waits ? 'R' : 'r');
  return REAL(clEnqueueReadBuffer)(queue, buffer, waits, offset, size, host, count, events, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint count, const cl_event* events,
                              cl_event* event) {
  note('k');
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, global, local, count, events, event);
}

cl_int clFinish(cl_command_queue queue) {
  note('F');
  return REAL(clFinish)(queue);
}

#elif defined(IS_AN_ADRENO)
// As on older phones, only the version has the model, which is the name of the folder that stands for the phone.
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* size_out) {
  if (what != CL_DEVICE_NAME && what != CL_DEVICE_VERSION)
    return REAL(clGetDeviceInfo)(device, what, size, value, size_out);
  char text[256] = "QUALCOMM Adreno(TM)";
  if (what == CL_DEVICE_VERSION) sprintf(text, "OpenCL 2.0 Adreno(TM) %.3s", basename(getenv("XDG_CACHE_HOME")));
  if (value) strcpy(value, text);
  if (size_out) *size_out = strlen(text) + 1;
  return CL_SUCCESS;
}

#elif defined(HAS_AN_OLD_GPU)
// A first platform, whose only device has OpenCL 1.1 and answers no other question.
static char old;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* ids, cl_uint* count) {
  if (ids) ids[0] = (cl_platform_id)&old;
  const cl_int status = REAL(clGetPlatformIDs)(ids ? room - 1 : 0, ids ? ids + 1 : NULL, count);
  if (count) ++*count;
  return status;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* ids, cl_uint* count) {
  if (platform != (cl_platform_id)&old) return REAL(clGetDeviceIDs)(platform, type, room, ids, count);
  if (ids) ids[0] = (cl_device_id)&old;
  if (count) *count = 1;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* size_out) {
  if (device != (cl_device_id)&old) return REAL(clGetDeviceInfo)(device, what, size, value, size_out);
  static const char version[] = "OpenCL 1.1 old";
  if (value && what == CL_DEVICE_AVAILABLE) *(cl_bool*)value = CL_TRUE;
  if (value && what == CL_DEVICE_VERSION) strcpy(value, version);
  if (size_out) *size_out = sizeof version;
  return what == CL_DEVICE_VERSION || what == CL_DEVICE_AVAILABLE ? CL_SUCCESS : CL_INVALID_VALUE;
}
#endif
