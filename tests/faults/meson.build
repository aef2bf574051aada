# --wrap reaches only the objects of one link, so this program takes the libraries' own.
faults_objects = [libweft.extract_all_objects(recursive: true)]
faults_deps = [support_dep]
faults_args = []
if has_event
  faults_objects += libweft_event.extract_all_objects(recursive: true)
  faults_deps += libevent_dep
  faults_args += '-DHAVE_WEFT_EVENT'
endif

wrapped = []
foreach name : [
  'malloc', 'calloc', 'aligned_alloc', 'posix_memalign', 'realloc', 'free',
  'pthread_create', 'pthread_join', 'pthread_detach',
  'eventfd', 'timerfd_create', 'epoll_create1',
  'sched_setaffinity', 'pthread_setschedparam', 'setpriority',
  'weft__is_heap_checked',
]
  wrapped += '-Wl,--wrap=' + name
endforeach

faults = executable(
  'faults',
  files(
    'executor.c',
    'forkjoin.c',
    'scheduled.c',
    'shortage.c',
    'subjects.c',
    'system.c',
    'trial.c',
  ),
  objects: faults_objects,
  c_args: faults_args,
  link_args: wrapped,
  dependencies: faults_deps,
)
test('faults', faults, kwargs: test_options)
