<clickhouse>
    <profiles>
        <reader>
            <!-- 2, because Grafana's plugin sets max_execution_time on each query. -->
            <readonly>2</readonly>
        </reader>
    </profiles>
    <users>
        <grafana>
            <password from_env="GRAFANA_CLICKHOUSE_PASSWORD"/>
            <profile>reader</profile>
            <networks>
                <ip>::/0</ip>
            </networks>
            <grants>
                <query>GRANT SELECT ON spansieve.*</query>
            </grants>
        </grafana>
    </users>
</clickhouse>
