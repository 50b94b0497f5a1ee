<?xml version="1.0" encoding="utf-8"?>
<ComputeSanitizerOutput>
<record><kind>Api</kind><what><api>cuda(?:Free|Malloc)</api><error>.*</error><result>1</result></what></record>
<record><kind>Precise</kind><what><size>4</size><direction>write</direction></what>
<where><func>sax\d*py.*</func><path>saxpy.cu</path><line>12</line></where>
<hostStack><frame><func>main</func><module>.*/app</module></frame></hostStack></record>
</ComputeSanitizerOutput>
