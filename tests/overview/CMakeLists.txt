perdix_test(overview
  SOURCES hostile_test.cpp keys_test.cpp lines_test.cpp many_agents_test.cpp metrics_test.cpp painter_test.cpp
          scrollback_test.cpp timeline_test.cpp tokens_test.cpp wording_test.cpp
  USES perdix_overview perdix_terminal perdix_streams perdix_text)
perdix_system_test(attach SOURCES attach_test.cpp cases_test.cpp living_test.cpp USES perdix::perdix)
