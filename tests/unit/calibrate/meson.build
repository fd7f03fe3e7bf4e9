test('calibrate', executable('calibrate_test', 'main.cpp', 'campaign_test.cpp', 'parts_test.cpp',
                             dependencies: [calibrate, unit_test]),
     suite: 'unit')
