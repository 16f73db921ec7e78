<clickhouse>
    <send_crash_reports>
        <enabled>false</enabled>
        <send_logical_errors>false</send_logical_errors>
    </send_crash_reports>
    <logger>
        <level>warning</level>
    </logger>
    <!-- These grow without a limit, and hold the ids that queries name. -->
    <query_log remove="remove"/>
    <text_log remove="remove"/>
    <trace_log remove="remove"/>
</clickhouse>
